/* Holds the task table to /proc: finds the target at first, and later whatever records missed. */
#pragma once

#include "base/error.h"
#include "collect/tasks/target_state.h"

/* Sums over the live processes. */
struct process_sums {
    struct mode_split accounted; /* their own time, and that of the children they have reaped */
    uint64_t resident_bytes;
};

/* Adds the processes or threads that the user named. */
bool sweep_add_named(struct watch *watch, const pid_t *ids, size_t count, struct error *err);

/* Looks only where a count of threads or a missing tracker gives cause, unless `thorough`. Returns
 * how many threads it found. */
size_t sweep_tasks(struct watch *watch, bool thorough, struct process_sums *sums);

/* The kernel also reports an exit when it detaches from a process that gains privileges. */
void sweep_after_last_exit(struct watch *watch, const struct thread *last, uint64_t time);
