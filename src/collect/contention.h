/* Notices other users of the hardware counters, and decides how far the plan gives way to them.
 *
 * A trial on perftop itself cannot see events that are opened on the target, or later. So the time
 * that the open sets spend on counters is compared with the least that the plan gets when alone. */
#pragma once

#include "collect/tasks/target_state.h"

/* In counters that are in use, on average, while the target runs. */
struct counter_demand {
    double pinned;
    /* The rest are of the flexible groups. */
    double smallest;
    double mean;
    double largest;
    double all;
    size_t groups;
};

struct counter_use {
    uint64_t clock_ns;
    uint64_t pinned_ns;
    uint64_t flexible_ns;
    bool exits;
};

struct contention {
    struct target_state *target;
    struct counter_demand demands[SHARING_LEVELS]; /* of the last plan at each level */
    struct counter_use use;                        /* since the last judgement */
    unsigned ticks;
    unsigned enough_in_a_row;
    unsigned retries; /* returns to a lower level that failed at once, in a row */
    bool just_returned;
    bool sampler_lost;
};

/* These return the conditions to plan for next. The first is for before anything is opened. Call
 * the second just before each tick: it reads the counters, and asks for lost ones back. */
struct plan_conditions contention_at_start(struct contention *contention, struct plan *plan);
struct plan_conditions contention_review(struct contention *contention,
                                         const struct plan_view *plan, bool throttled);
/* Call it once a new plan is in force. */
void contention_follow(struct contention *contention, const struct plan_view *plan);
