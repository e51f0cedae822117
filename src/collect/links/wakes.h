/* Who wakes whom, from samples of the tracepoint sched:sched_waking, which needs root. It fires in
 * the waker, and the kernel also hands it to the woken thread's events. So a waker outside the
 * target is seen too. */
#pragma once

#include "collect/tasks/tasks.h"
#include "events/machine.h"
#include "kernel/decode.h"

/* The tracepoint's id, or 0 if it cannot be used. */
uint64_t wakes_tracepoint(const struct machine *machine);
void wakes_take(struct tasks *tasks, const struct kernel_record *record);
