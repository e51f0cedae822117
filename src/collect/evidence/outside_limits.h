/* Limits from outside the target: its cgroup's quota and memory, and other work on its CPUs. The
 * oldest of its threads stands for the target. */
#pragma once

#include "base/os/cpuset.h"
#include "collect/tasks/tasks.h"
#include "target/proc_cgroup.h"
#include "target/proc_machine.h"

/* What the last reading found. A zeroed one is ready. */
struct outside_reader {
    struct cgroup_place place;
    struct cgroup_limits limits;
    struct cpuset allowed;
    struct cpu_times times;
    uint64_t perftop_ns;
};

/* Fills in all but the major faults, over the time since the last call. */
void outside_read(struct outside_reader *reader, const struct tasks *tasks,
                  struct outside_limits *out);
void outside_free(struct outside_reader *reader);
