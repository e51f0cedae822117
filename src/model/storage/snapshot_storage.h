/* What lies behind a snapshot. Private to the model. */
#pragma once

#include <math.h>

#include "model/storage/dictionary.h"
#include "model/storage/refcount.h"
#include "model/storage/sample_buckets.h"

enum {
    MAX_EVENTS = 128, /* removed ones included; past it, a new event replaces a removed one */
    MAX_METRICS = 128,
};

/* A sum is NAN until a measured value is added to it. */
static inline void add_measured(double *sum, double value)
{
    if (!isnan(value))
        *sum = isnan(*sum) ? value : *sum + value;
}

/* A set of positions among the events. */
struct event_set {
    uint64_t words[MAX_EVENTS / 64];
};

static inline void event_set_add(struct event_set *set, size_t event)
{
    set->words[event / 64] |= UINT64_C(1) << event % 64;
}

static inline bool event_set_has(const struct event_set *set, size_t event)
{
    return set->words[event / 64] >> event % 64 & 1;
}

enum operand_kind {
    OPERAND_MISSING,
    OPERAND_EVENT,
    OPERAND_METRIC, /* an earlier one */
    OPERAND_SECONDS,
};

struct operand {
    uint8_t kind;
    uint8_t index;
};

/* A metric's formula, bound to a snapshot's events. */
struct recipe {
    const struct formula *formula; /* NULL if it does not parse */
    struct operand operands[FORMULA_MAX_NAMES];
    struct event_set events; /* through other metrics too */
    bool nested;             /* it uses other metrics */
    bool timed;              /* it uses the elapsed time */
    bool aligned;            /* its events' totals all cover the same intervals */
    double seconds;          /* those intervals */
};

/* How one event was sampled. */
struct event_sampling {
    uint32_t serial;              /* names it in cells */
    double seconds[WINDOW_COUNT]; /* for how long */
    double scale[WINDOW_COUNT];   /* from summed periods to a share of the counted total */
};

struct store {
    struct snapshot snapshot;
    size_t size;
    VEC(void *) owned;
    VEC(const void *) held;

    const struct dictionary *dictionary;
    uint32_t function_count;
    const struct cell_block *cells; /* the newest block is the interval's; NULL if there is none */
    double recent_seconds;
    double recent_off_cpu_seconds;
    const struct event_sampling *samplings; /* for each event */
    const struct recipe *recipes;           /* for each metric, then each MPKI of functions */
    size_t recipe_count;
    const size_t *function_recipes; /* for each function metric */
};

static inline const struct store *store_of(const struct snapshot *snapshot)
{
    return (const struct store *)snapshot;
}

/* A shared object, which snapshot_release frees. */
struct store *store_create(void);
/* Zeroed memory, and copies, that live as long as the store. */
NEVER_NULL void *store_allocate(struct store *store, size_t count, size_t size);
NEVER_NULL void *store_copy(struct store *store, const void *items, size_t count, size_t size);
const char *store_text(struct store *store, const char *text);
/* Retains a shared object for as long as the store. */
void store_hold(struct store *store, const void *object);
struct trend store_trend(struct store *store, const struct series *series);
/* Sets the unattributed counts to the events' totals less the threads'. */
void store_settle_unattributed(struct store *store);

bool event_is_clock(const struct snapshot_event *event);

/* `counts` has one value for each event. NAN if there is no value. */
double recipe_evaluate(const struct recipe *recipes, size_t index, const double *counts,
                       double seconds);
