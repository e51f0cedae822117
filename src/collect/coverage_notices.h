/* Words for the stream: what the target is, and where the measurement falls short. */
#pragma once

#include "collect/session.h"
#include "collect/tasks/target_state.h"

/* How well one interval's threads were served. */
struct thread_service {
    bool unexplained;   /* CPU time that no row accounts for */
    bool unsampled;     /* a thread ran without a sampler */
    bool rowless;       /* a thread that is not new had no row */
    double due_samples; /* what the CPU time should have yielded; 0 if that is unknown */
};

/* Over the run, for intervals that lost nothing. */
struct sample_yield {
    double due;
    double taken;
    double exits;
};

/* All but the start time. */
void describe_run(struct run_record *run, const struct session_config *config, struct watch *watch);

/* Notices about which figures are estimates. */
void describe_method(struct watch *watch);
/* Notices about what one interval missed. */
void describe_service(struct watch *watch, const struct tick_record *tick,
                      struct thread_service service, struct sample_yield *yield);
