/* The event sets that watch system calls, and switching them on and off. */
#pragma once

#include "collect/descriptors/event_sets.h"
#include "collect/syscalls/syscall_step.h"

/* The group id of a set of kind SET_SYSCALLS. */
enum syscall_set {
    SYSCALL_SET_ENTRIES = 1,
    SYSCALL_SET_EXITS,
    SYSCALL_SET_TOTAL,   /* counts every call, and takes the whole stack of a few */
    SYSCALL_SET_CLOCK,   /* counts CPU time */
    SYSCALL_SET_RETURNS, /* without privileges: a clock that samples user mode */
};

/* Both are 0 if this user may not trace. */
struct syscall_tracepoints syscall_tracepoints_find(const struct machine *machine,
                                                    struct fd_budget *descriptors);
void syscall_sets_add(struct open_list *list, struct syscall_tracepoints tracepoints);

/* NULL if it is not open. */
struct event_set *syscall_set_find(const struct event_sets *sets, enum syscall_set which);
void syscall_set_switch(struct event_sets *sets, enum syscall_set which, bool on);
/* What it has counted since the last call. */
uint64_t syscall_set_count(const struct event_sets *sets, enum syscall_set which);

/* The time of the cheapest system call. It rises for every process while the tracepoints are open,
 * even if they are disabled. */
double syscall_measure_ns(void);
