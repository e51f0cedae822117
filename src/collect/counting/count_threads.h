/* Closes an interval for a target made of threads: each thread's counts, and the totals. */
#pragma once

#include "collect/coverage_notices.h"
#include "collect/emit_plan.h"
#include "collect/rings/ring_dispatch.h"

struct thread_counting {
    struct dispatcher *dispatcher;
    struct mode_split accounted; /* the scheduler's figures for the target, when last read */
    struct mode_split split;     /* the latest that had anything in it */
    uint64_t ticks;
    bool paused;           /* for some of this interval */
    uint64_t last_skew_ns; /* how far apart the reads were that began this interval */
};

/* Discards what was counted so far. */
void count_threads_start(struct thread_counting *counting);

/* Fills in the tick's thread and memory figures. */
struct thread_coverage count_threads(struct thread_counting *counting, struct emitted_plan *emitted,
                                     struct tick_record *tick);
