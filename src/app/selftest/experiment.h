/* Measures one workload as `perftop --summary OPTIONS -p PID` would: through the options, the plan,
 * the session and the model. The workload runs in a child, which also says what it really did. */
#pragma once

#include "app/selftest/workloads.h"
#include "app/signals.h"
#include "model/snapshot.h"

struct experiment {
    const struct workload *workload;
    size_t bytes;        /* of its working set */
    unsigned cpu_ms;     /* steps are taken until this has passed; 0 means one step */
    const char *options; /* as on a command line, separated by spaces */
};

/* What the kernel's scheduler and memory manager charged the child, without perf events. */
struct thread_usage {
    double cpu_ns;
    double unqueued_ns; /* all the time that passed, except for waiting for a CPU */
    double faults;
    double switches;
};

struct workload_truth {
    double units;
    /* Measuring starts before the work and stops after it, so a true count lies between these. */
    struct thread_usage inner; /* over the work alone */
    struct thread_usage outer; /* from before perftop attached until after it left */
    /* What a hypervisor or interrupts took from a workload that never sleeps. The scheduler may
     * leave it out of the thread's clock, but perf's times include it. */
    double stolen_ns;
};

/* Returns the summary, for the caller to release, or NULL. Call it while perftop has one thread. */
const struct snapshot *experiment_run(const struct experiment *experiment, struct signals *signals,
                                      struct workload_truth *truth, struct error *err);
