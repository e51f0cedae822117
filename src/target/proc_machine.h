/* What /proc says of the whole machine: each CPU's time, and where cgroups are. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct cpu_time {
    int cpu;
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t idle_ns; /* with the time stolen by a hypervisor */
};

struct cpu_times {
    VEC(struct cpu_time) cpus; /* the online ones */
};

bool proc_cpu_times(const char *root, struct cpu_times *out);

/* Opens the folder of a cgroup, given by its path or by its name under the hierarchy that perf
 * events use. Returns a descriptor, or -1. */
int proc_open_cgroup(const char *name, struct error *err);
