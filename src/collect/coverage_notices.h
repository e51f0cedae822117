/* Tells the stream what the target is, and where the measurement falls short. */
#pragma once

#include "collect/session_config.h"
#include "collect/tasks/target_state.h"

/* How well one interval's threads were measured. */
struct thread_coverage {
    bool unexplained; /* CPU time that no row accounts for */
    bool unsampled;   /* a thread ran without a sampler */
    bool rowless;     /* a thread that is not new had no row */
    double taken_samples;
    double due_samples; /* what the counts should have yielded; 0 if that is unknown */
    uint64_t period_ns; /* CPU time between samples; 0 if they do not follow time */
    uint64_t samples;   /* as they came, without weights */
    uint64_t sampled_exits;
};

/* Over the run, for intervals that lost nothing. */
struct sample_yield {
    double due;
    double taken;
    double exits;
    double fast_due; /* these two since the rate became high, throttled or not */
    double fast_taken;
    uint64_t samples;
    uint64_t sampled_exits;
};

/* All but the start time. */
void describe_run(struct run_record *run, const struct session_config *config,
                  struct target_state *target);

/* Notices about which figures are estimates. */
void notice_estimates(struct target_state *target, bool off_cpu);
/* Notices about what one interval missed. */
void notice_shortfalls(struct target_state *target, const struct tick_record *tick,
                       struct thread_coverage coverage, struct sample_yield *yield);
