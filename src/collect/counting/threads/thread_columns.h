/* Fills the count matrix of a target made of threads, one event at a time, from the source that
 * each event has: counters, samples, switch records or the split of CPU time. */
#pragma once

#include "collect/counting/count_matrix.h"
#include "collect/rings/ring_dispatch.h"
#include "collect/waits/thread_times.h"

/* An interval while it is being closed. */
struct thread_interval {
    struct target_state *target;
    const struct dispatcher *dispatcher;
    const struct ring_activity *activity;
    struct wait_tracker *waits;
    struct count_matrix matrix;
    VEC(struct thread *) rows;
    struct mode_split split;
    uint64_t skew_ns;
    struct times_interval times;
};

static inline bool split_known(struct mode_split split)
{
    return split.user || split.kernel;
}

void thread_columns_fill(struct thread_interval *interval, struct emitted_plan *emitted);
