/* Metrics' formulas, with their names resolved to positions among a snapshot's events. */
#pragma once

#include <stdint.h>

#include "base/text/formula.h"

enum {
    MAX_EVENTS = 128, /* removed ones included; past it, a new event replaces a removed one */
    MAX_METRICS = 128,
};

/* A set of positions among the events. */
struct event_mask {
    uint64_t words[MAX_EVENTS / 64];
};

static inline void event_mask_add(struct event_mask *set, size_t event)
{
    set->words[event / 64] |= UINT64_C(1) << event % 64;
}

static inline bool event_mask_has(const struct event_mask *set, size_t event)
{
    return set->words[event / 64] >> event % 64 & 1;
}

enum bound_operand_kind {
    OPERAND_MISSING,
    OPERAND_EVENT,
    OPERAND_METRIC, /* an earlier one */
    OPERAND_SECONDS,
};

struct bound_operand {
    uint8_t kind;
    uint8_t index;
};

struct bound_formula {
    const struct formula *formula; /* NULL if it does not parse */
    struct bound_operand operands[FORMULA_MAX_NAMES];
    struct event_mask events; /* through other metrics too */
    bool nested;              /* it uses other metrics */
    bool timed;               /* it uses the elapsed time */
    bool aligned;             /* its events' totals all cover the same intervals */
    double seconds;           /* the length of those intervals */
};

/* `counts` has one value for each event. NAN if there is no value. */
double bound_formula_evaluate(const struct bound_formula *formulas, size_t index,
                              const double *counts, double seconds);
/* How far the value moves, to first order, when one event's count moves by `change`. */
double bound_formula_response(const struct bound_formula *formulas, size_t index,
                              const double *counts, double seconds, size_t event, double change);
