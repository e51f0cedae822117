/* Closes an interval for a target made of threads: each thread's counts, and the totals. */
#pragma once

#include "collect/coverage_notices.h"
#include "collect/emit_plan.h"
#include "collect/rings/ring_dispatch.h"

struct thread_counting {
    struct dispatcher *dispatcher;
    uint64_t read_ns;            /* when the counters were last read */
    struct mode_split accounted; /* the scheduler's figures for the target, when last read */
    struct mode_split split;     /* the latest that had anything in it */
    uint64_t ticks;
    bool paused;           /* for some of this interval */
    uint64_t last_skew_ns; /* how far apart the reads were that began this interval */
    uint64_t major_faults; /* when last summed */
};

/* Discards what was counted so far. */
void count_threads_start(struct thread_counting *counting);
/* Reads the counters, again if perftop lost its CPU meanwhile. Returns the moment that the counts
 * are of, which ends the interval. Call it before count_threads. */
uint64_t count_threads_read(struct thread_counting *counting);

/* Fills in the tick's thread and memory figures. */
struct thread_coverage count_threads(struct thread_counting *counting, struct emitted_plan *emitted,
                                     struct tick_record *tick);
