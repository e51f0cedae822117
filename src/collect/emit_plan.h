/* Tells the stream what is measured: the plan's events, metrics, sampling and notices. */
#pragma once

#include "collect/analyser/analyser_queue.h"
#include "collect/descriptors/open_list.h"
#include "collect/notices.h"

struct emitted_event {
    const struct event *event;
    double carry[MOST_CORE_TYPES]; /* see scale_event_counts */
    double count;                  /* over the last interval, or NAN */
};

/* As last emitted: the plan itself changes before the interval under way is closed. */
struct emitted_plan {
    VEC(struct emitted_event) events;
    VEC(char *) metrics;
    VEC(char *) notice_keys;
    const struct event *clock;
    const struct event *leading; /* or NULL */
    uint64_t sample_period_ns; /* CPU time between leading samples; 0 if they do not follow time */
    uint64_t sample_period;    /* of the leading event, if it was given one; else 0 */
    bool samples_all_time;     /* the leading samples fall evenly on user and kernel time */
};

/* `sampling` has the choices filled in. What follows from the plan is added to it. */
void emit_plan(struct emitted_plan *emitted, struct analyser_queue *queue, struct notices *notices,
               const struct plan_view *plan, struct sampling_record sampling);
/* NAN if the event was not counted in the last interval. */
double emitted_plan_count(const struct emitted_plan *emitted, const struct event *event);
void emitted_plan_free(struct emitted_plan *emitted);
