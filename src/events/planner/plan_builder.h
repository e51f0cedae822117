/* A plan is made anew from the user's wishes at each change, as a draft that replaces the last one
 * only if every step succeeds. The steps, in order: binding.c finds the events that the metrics
 * need, samplers.c chooses what must be sampled, grouping.c groups the new events, samplers.c
 * spends the counters that are left, and notices.c says what the user should know. */
#pragma once

#include "events/planner/event_cache.h"

enum {
    MOST_CORE_PMUS = 8,
    NOTICE_KEY_SIZE = 48,
};

struct listed_event {
    struct resolved_event *spec;
    unsigned brace; /* its {group}, or 0 */
    bool named;     /* by the user, not only by the default list */
    struct sample_rate rate;
};

struct column_wish {
    const struct resolved_event *spec;
    bool on;
};

struct wishes {
    struct listed_event listed[PLAN_MAX_EVENTS];
    size_t listed_count;
    unsigned last_brace;
    uint64_t sets;
    struct formula *const *gates;
    size_t gate_count;
    bool no_sample;
    char leading[EVENT_NAME_SIZE]; /* empty: the best there is */
    struct sample_rate rate;
    struct column_wish columns[PLAN_MAX_EVENTS];
    size_t column_count;
    bool data;
};

struct use {
    struct resolved_event *spec;
    bool visible;
    bool counted; /* else it is only sampled */
};

struct bound_metric {
    const struct metric *metric;
    const char *set;
    struct resolved_event *inputs[FORMULA_MAX_NAMES]; /* NULL: elapsed_s, a metric, or missing */
    uint32_t input_ids[FORMULA_MAX_NAMES];
    bool if_sampled; /* it is declared only if all its inputs are sampled */
};

struct sampler {
    uint32_t id;
    enum sampler_role role;
    struct resolved_event *spec;
    struct event_part parts[MOST_CORE_PMUS];
    size_t part_count;
};

struct notice {
    char key[NOTICE_KEY_SIZE];
    char *text;
};

struct draft {
    struct use uses[PLAN_MAX_EVENTS];
    size_t use_count;
    struct resolved_event *clock;
    VEC(struct bound_metric) metrics;
    VEC(struct plan_group) groups; /* new ones have no id yet */
    VEC(struct sampler) samplers;
    VEC(struct notice) notices;
    bool fits;
};

/* What each step works with. */
struct drafting {
    struct draft *draft;
    const struct draft *previous; /* empty at first */
    const struct wishes *wishes;
    const struct book *book;
    const struct capabilities *bench;
    struct pool *pool;
    struct error *err;
};

void draft_free(struct draft *draft);
/* NULL if the draft does not use it. */
const struct use *draft_find(const struct draft *draft, const struct resolved_event *spec);
/* Adds the event, or adds to what it is used for. Fails at PLAN_MAX_EVENTS. */
bool draft_use(struct draft *draft, struct use use, struct error *err);
/* The leading or column sampler of an event, or NULL. */
const struct sampler *draft_sampler(const struct draft *draft, const struct resolved_event *spec);
/* The first text for a key stands. */
void draft_notice(struct draft *draft, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);

/* NULL if it is not listed. */
const struct listed_event *wishes_find(const struct wishes *wishes,
                                       const struct resolved_event *spec);
/* Returns false, like error_set. */
bool refuse_too_many_events(struct error *err);

bool binding_run(const struct drafting *drafting);
bool samplers_choose(const struct drafting *drafting);
void grouping_run(const struct drafting *drafting);
bool samplers_fill(const struct drafting *drafting);
void notices_add(const struct drafting *drafting);

/* Whether the hardware groups can run beside the pinned samplers: all at once, or each in turn. */
bool grouping_all_run(const struct drafting *drafting);
bool grouping_each_runs(const struct drafting *drafting);
