/* The overhead budget. From time to time it estimates how much measuring slows the target, and
 * thins out the sources of cost that do not fit. cost_sources.h says how to add one. */
#pragma once

#include "collect/budget/cost_estimate.h"
#include "collect/budget/deferred/deferred_counters.h"
#include "collect/budget/task_wakeup.h"
#include "collect/rings/ring_dispatch.h"

struct overhead_budget {
    struct dispatcher *dispatcher;
    double limit;      /* a slowdown, such as 0.05; 0 only estimates */
    uint64_t delay_ns; /* the length of an interval, which must hold several windows */
    /* What the timer samplers' rate should be multiplied by, so that their windows hold as many
     * samples as the whole time would. The caller reopens them when it changes. */
    unsigned boost;

    struct task_wakeup wakeup;
    struct deferred_counters deferred;

    double timer_ns;
    uint64_t wake_ups; /* over the run, at the last review */
    struct duty_cycle cycles[COST_SOURCES_MOST];
    uint64_t toggle_ns; /* the CPU time needed to turn events on or off once */
    uint64_t start_ns;
    uint64_t reviewed_ns;
    uint64_t review_due_ns;
    uint32_t last_serial;
    struct target_load load;
    struct cost_estimate estimate;
    bool unheeded;    /* nothing has been done about it yet */
    uint32_t thinned; /* a bit for each source that has been, at any time in the run */
    double births;    /* a second */
    double slowdown;
    double in_samples; /* the share of the samples that is the timers' own work */
    struct {
        double seconds;
        double slowdown;
        double duty;
        double in_samples;
        double unthinnable;
        bool lowered;    /* a duty was, so the cost that came before has been dealt with */
        double syscalls; /* their part of the slowdown */
    } sums;              /* over the reviews of this interval, each weighed by its seconds */
};

/* Call it once the target is found, and before anything is opened. */
void budget_init(struct overhead_budget *budget, struct dispatcher *dispatcher,
                 double limit_percent);
void budget_free(struct overhead_budget *budget);
void budget_start(struct overhead_budget *budget, uint64_t now);

/* Call it after the open sets have changed. */
void budget_follow_sets(struct overhead_budget *budget);
/* Opens and closes windows, and reviews the costs. Returns when to call again. */
uint64_t budget_work(struct overhead_budget *budget);
/* Sets the tick's estimates and the notices. Call it once the interval's counts are read. */
void budget_end_interval(struct overhead_budget *budget, struct tick_record *tick,
                         uint32_t asked_evidence);
