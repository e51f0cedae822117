/* Turns a finished draft into the view that the collector reads. */
#pragma once

#include "events/planner/plan_builder.h"

struct publication {
    struct plan_view view;
    const struct event *events[PLAN_MAX_EVENTS];
    struct plan_sampler samplers[PLAN_MAX_SAMPLERS];
    VEC(struct plan_metric) metrics;
    VEC(struct plan_notice) notices;
    uint32_t last_group_id;
    uint32_t last_sampler_id;
};

/* Numbers what is new in the draft, whose events have their ids. The view points into the draft. */
void publication_update(struct publication *publication, struct draft *draft,
                        const struct draft *previous);
void publication_free(struct publication *publication);
