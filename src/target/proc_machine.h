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

/* False if /proc is missing, or numbers processes otherwise than perf events do. */
bool proc_check_namespace(struct error *err);

/* The folder of the cgroup `name`, for the caller to free, or NULL. It is looked for at the top, in
 * system.slice, and then at any depth, where it must be the only one: template instances and units
 * with Slice= lie deeper. ".service" may be left out. */
char *proc_find_cgroup(const char *hierarchy, const char *name, struct error *err);

/* Opens the folder of a cgroup, given by its path or by its name in the hierarchy that perf events
 * use. Returns a descriptor, or -1. */
int proc_open_cgroup(const char *name, struct error *err);
