/* Tells the stream what is measured: the plan's events, metrics, sampling and notices. */
#pragma once

#include "collect/tasks/target_state.h"

struct declared_event {
    const struct event *event;
    double carry; /* see tally_event */
};

/* As last declared: the plan itself changes before the interval under way is closed. */
struct declared {
    VEC(struct declared_event) events;
    VEC(char *) metrics;
    VEC(char *) notice_keys;
    const struct event *clock;
    const struct event *leading; /* or NULL */
    uint64_t
        sample_period_ns; /* of CPU time between leading samples, or 0 if they do not follow time */
    bool samples_all_time; /* the leading samples fall evenly on user and kernel time */
};

void declare_plan(struct declared *declared, struct watch *watch, const struct plan_view *plan,
                  struct sampling_choice choice);
void declared_free(struct declared *declared);
