/* The limits that a process's cgroup puts on it, in version 1 or 2. Anyone may read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

/* Where a process's limits are. A zeroed one knows of none. */
struct cgroup_place {
    struct buffer membership; /* /proc/PID/cgroup, as last read */
    struct buffer cpu;        /* the folder in the hierarchy that has the cpu controller */
    size_t cpu_mount_size;    /* the part of it that is the mount point */
    struct buffer unified;    /* the folder in version 2 */
};

/* The times only ever grow, while the process stays in its cgroup. */
struct cgroup_limits {
    double quota_cpus; /* the tightest, of the cgroup and those above it; 0 for none */
    uint64_t throttled_ns;
    uint64_t memory_stall_ns; /* in which some task waited for memory */
};

/* Returns whether the process has moved. Once it is gone, the place stays as it was. `root` goes
 * before every path. */
bool proc_cgroup_follow(struct cgroup_place *place, const char *root, pid_t pid);
struct cgroup_limits proc_cgroup_limits(const struct cgroup_place *place);
void proc_cgroup_free(struct cgroup_place *place);
