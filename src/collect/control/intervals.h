/* The interval that is under way, and the tick that closes it: counters are read, and their rows,
 * totals and notices go to the stream. */
#pragma once

#include "collect/control/active_plan.h"
#include "collect/counting/count_threads.h"
#include "collect/coverage_notices.h"
#include "collect/margins/subtotals.h"
#include "collect/tasks/cpus.h"

struct intervals {
    struct active_plan *active;
    struct cpus *cpus;
    struct thread_counting counting;
    struct subtotals subtotals;
    struct sample_yield yield;
    uint64_t delay_ns;
    uint64_t start_ns;    /* of the first interval */
    uint64_t resumed_ns;  /* since when it has been measuring, within this interval */
    uint64_t measured_ns; /* before that */
    size_t exited_kept;   /* exited threads that could not be freed early */
};

/* Discards the activity so far, and begins the first interval. */
void intervals_start(struct intervals *intervals);
/* Closes the interval. The plan is adapted first if the machine's conditions have changed. */
void intervals_tick(struct intervals *intervals);
/* Closes the interval and puts a begun change in force, so that no figure covers part of one. */
void intervals_finish_change(struct intervals *intervals);
/* Resumes or pauses measuring. The interval goes on. */
void intervals_set_measuring(struct intervals *intervals, bool on);

/* How much of this interval has been measured by `now`. Not for use during a pause. */
uint64_t intervals_measured_ns(const struct intervals *intervals, uint64_t now);
/* Frees exited threads with nothing to report, once many have gathered within one interval. */
void intervals_trim_exited(struct intervals *intervals);

/* The sooner of two times, where 0 stands for never. */
static inline uint64_t earliest_due(uint64_t a, uint64_t b)
{
    return !a || (b && b < a) ? b : a;
}
