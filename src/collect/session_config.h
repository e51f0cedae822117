/* What a session measures, and how. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/measure/evidence_kind.h"
#include "base/measure/request.h"
#include "base/os/cpuset.h"
#include "events/plan.h"
#include "kernel/kernel.h"
#include "stream/record.h"

struct session_target {
    enum target_scope scope;
    /* Processes or threads. For a command, its one process, still waiting to exec. */
    const pid_t *ids;
    size_t id_count;
    const struct cpuset *cpus; /* for CPUs and cgroups; NULL: all */
    const char *cgroup;        /* a path, or a name under the cgroup mount */
    bool inherit;
    const char *command; /* a launched command's words; else NULL, and it is looked up */
};

struct session_config {
    struct session_target target;
    const struct kernel *kernel;
    const struct machine *machine;
    struct plan *plan; /* borrowed; only the session may touch it until it is destroyed */
    enum call_graph call_graph;
    bool off_cpu;
    uint32_t evidence;       /* the set of enum evidence_kind that other options ask for */
    bool automatic;          /* it may turn more on by itself */
    double overhead_percent; /* the slowdown of the target to stay under; 0: no limit */
    bool native_only;        /* nothing is read from the memory of a language runtime */
    bool start_paused;
    uint64_t delay_ns;
    uint64_t iterations;  /* 0: no limit */
    uint64_t duration_ns; /* 0: no limit */
    bool early_ticks;     /* short first intervals, beside `iterations`, to fill a screen at once */
    const char *tag;      /* or NULL */
    /* Called on the analyser thread. While it blocks, samples are dropped and intervals grow. */
    struct record_sink sink;
};
