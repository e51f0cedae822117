/* Checks the task table against /proc: finds the target at first, and later whatever records
 * missed. */
#pragma once

#include "collect/rings/ring_dispatch.h"

struct rescan_result {
    size_t found;                /* threads that were not known */
    struct mode_split accounted; /* the processes' time, with that of children they have reaped */
    uint64_t resident_bytes;
    uint64_t major_faults;
};

/* Adds a process or thread that the user named. */
bool rescan_add_named(struct target_state *target, pid_t id, struct error *err);

/* Lists a process only if its thread count is off or it has no tracker, unless `thorough`. */
struct rescan_result rescan_tasks(struct dispatcher *dispatcher, bool thorough);
