/* Turns a finished revision into the view that the collector reads. */
#pragma once

#include "events/planner/revision.h"

struct view_storage {
    struct plan_view view;
    const struct event *events[PLAN_MAX_EVENTS];
    struct plan_sampler samplers[PLAN_MAX_SAMPLERS];
    VEC(struct plan_metric) metrics; /* the plan frees it */
    uint32_t last_event_id;
    uint32_t last_group_id;
    uint32_t last_sampler_id;
};

/* Gives ids to what is new since `previous`, and to each event the revision's name for it. */
void plan_view_label(struct view_storage *out, struct revision *revision,
                     const struct revision *previous);
/* The view points into the revision, which must have been labelled. */
void plan_view_update(struct view_storage *out, struct revision *revision);
