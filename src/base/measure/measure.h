/* Words that every layer shares about a measurement. Recordings store the numbers, so the
 * enumerations only ever grow at their ends. */
#pragma once

#include <stdint.h>

#include "base/measure/unit.h"

enum measure_status {
    STATUS_OK,
    STATUS_PARTIAL, /* some threads are not covered */
    STATUS_NOT_SUPPORTED,
    STATUS_DENIED,
    STATUS_NOT_COUNTED, /* open, but never given a counter */
};

/* What is measured for each thread beside its counts of events. */
enum thread_value {
    THREAD_BLOCKED_NS,
    THREAD_RUNQUEUE_NS,
    THREAD_VALUE_COUNT,
};

/* Each is a whole number that adds up over intervals and threads. Reports use these names. */
static const struct {
    const char *name;
    struct unit unit;
} thread_values[THREAD_VALUE_COUNT] = {
    [THREAD_BLOCKED_NS] = {"off_cpu_ns", {UNIT_NS, "ns"}},
    [THREAD_RUNQUEUE_NS] = {"runqueue_ns", {UNIT_NS, "ns"}},
};

/* What limits a target from outside, over some time. 0 stands for none, or for not known. */
struct outside_limits {
    double quota_cpus;        /* its cgroup's */
    uint64_t throttled_ns;    /* by that quota, summed over CPUs */
    uint64_t memory_stall_ns; /* in which some task of its cgroup waited for memory */
    uint64_t major_faults;
    uint64_t busy_ns;      /* of the CPUs that it may use, with its own time */
    uint32_t allowed_cpus; /* how many those are */
    uint64_t perftop_ns;   /* perftop's own CPU time */
};

enum metric_unit {
    METRIC_NUMBER,
    METRIC_PERCENT,
    METRIC_PER_SECOND,
};

enum call_graph {
    CALL_GRAPH_NONE,
    CALL_GRAPH_AUTO,
    CALL_GRAPH_FP,
    CALL_GRAPH_DWARF,
};

enum target_scope {
    SCOPE_COMMAND,
    SCOPE_PROCESSES,
    SCOPE_THREADS,
    SCOPE_CPUS,
    SCOPE_CGROUP,
};

enum data_kind {
    DATA_UNKNOWN,
    DATA_GLOBAL,
    DATA_HEAP,
    DATA_STACK,
    DATA_FILE,
    DATA_ANONYMOUS,
    DATA_KERNEL,
};
