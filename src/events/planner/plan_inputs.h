/* What the user has asked of the plan so far. A change edits a copy, and plans again from that. */
#pragma once

#include "events/planner/event_cache.h"

struct listed_event {
    struct resolved_event *resolved;
    const char *name; /* replaces the name that perftop gave it, or NULL */
    unsigned brace;   /* its {group}, or 0 */
    bool named;       /* by the user, not only by the default list */
    struct sample_rate rate;
};

struct column_choice {
    const struct resolved_event *resolved;
    bool on;
};

struct plan_inputs {
    struct listed_event listed[PLAN_MAX_EVENTS];
    size_t listed_count;
    unsigned last_brace;
    uint64_t sets;               /* a bit for each of the registry's */
    VEC(struct formula *) gates; /* shared by all copies, and never changed */
    bool no_sample;
    char leading[EVENT_NAME_SIZE]; /* empty: the best there is */
    struct sample_rate rate;
    struct column_choice columns[PLAN_MAX_EVENTS];
    size_t column_count;
    bool data;
    struct plan_conditions conditions;
};

/* Whatever the result, the caller frees the gates. */
bool plan_inputs_init(struct plan_inputs *inputs, const struct plan_request *request,
                      const struct metric_registry *registry, struct event_cache *cache,
                      struct error *err);
bool plan_inputs_add_events(struct plan_inputs *inputs, const char *list, struct event_cache *cache,
                            struct error *err);
bool plan_inputs_set_leading(struct plan_inputs *inputs, const char *name, struct error *err);

/* Each gives NULL if there is none for the event. */
const struct listed_event *plan_inputs_listed(const struct plan_inputs *inputs,
                                              const struct resolved_event *resolved);
const struct column_choice *plan_inputs_column(const struct plan_inputs *inputs,
                                               const struct resolved_event *resolved);

/* Returns false, like error_set. */
bool refuse_too_many_events(struct error *err);
