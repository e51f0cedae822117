/* One revision of the plan. Each change builds a new one, by the steps in plan.c, and it replaces
 * the last only if every step succeeds. */
#pragma once

#include "events/planner/plan_inputs.h"

/* The greatest need for an event: one that is shown is counted too. */
enum use_level {
    USE_SAMPLED,
    USE_COUNTED,
    USE_SHOWN,
};

struct event_use {
    struct resolved_event *resolved;
    enum use_level level;
    bool carried_over; /* it stays in the groups that it had */
    const char *name;  /* the event's name in this revision, so that an undo can restore it */
};

struct bound_metric {
    const struct metric *metric;
    const char *set;
    size_t name_count;
    const char *event_names[FORMULA_MAX_NAMES];       /* NULL for elapsed_s or a metric */
    struct resolved_event *inputs[FORMULA_MAX_NAMES]; /* NULL for those too, or if missing */
    uint32_t input_ids[FORMULA_MAX_NAMES];
    bool if_sampled; /* it is declared only if all its inputs are sampled */
};

struct sampler {
    uint32_t id;
    enum sampler_role role;
    struct resolved_event *resolved;
    struct event_part parts[MOST_CORE_TYPES];
    size_t part_count;
    bool counts;
};

struct revision {
    struct plan_inputs inputs;
    VEC(struct event_use) uses; /* in display order */
    struct resolved_event *clock;
    VEC(struct bound_metric) metrics;
    VEC(struct plan_group) groups; /* new ones have no id yet */
    VEC(struct sampler) samplers;
    VEC(struct plan_notice) notices; /* owns their strings */
    bool fits;
    bool rows_counted; /* no thread's row has to be estimated from its samples */
};

/* What each step works with. */
struct planner {
    struct revision *next;
    const struct revision *previous; /* empty at first */
    const struct plan_inputs *inputs;
    const struct metric_registry *registry;
    const struct capabilities *caps;
    struct event_cache *cache;
    struct error *err;
};

void revision_free(struct revision *revision);
/* NULL if the revision does not use it. */
struct event_use *revision_find(const struct revision *revision,
                                const struct resolved_event *resolved);
/* Adds the event, or raises its level. Fails at PLAN_MAX_EVENTS. */
bool revision_use(struct revision *revision, struct resolved_event *resolved, enum use_level level,
                  struct error *err);
/* The leading or column sampler of an event, or NULL. */
const struct sampler *revision_sampler(const struct revision *revision,
                                       const struct resolved_event *resolved);
/* Whether the event's total is read from its sampler. */
bool revision_sampler_counts(const struct revision *revision, const struct event *event);
/* The first text for a key stands. */
void revision_notice(struct revision *revision, const char *key, const char *format, ...)
    PRINTF_LIKE(3, 4);
