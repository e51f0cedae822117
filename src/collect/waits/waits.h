/* Time off the CPU, from SWITCH records. A wait lasts until its thread runs again.
 *
 * With privileges, a sample at each switch says where the thread blocked, and every wait is
 * charged whole. Without, blocked threads are looked at through /proc a hundred times a second,
 * and each look is charged the time since the last. */
#pragma once

#include "collect/tasks/target_state.h"
#include "kernel/decode.h"

/* Starts from each thread's present state. Call it when measuring starts or resumes. */
void waits_start(struct watch *watch);
void waits_pause(struct watch *watch);
/* After lost records, nothing is known of any thread until it next switches. */
void waits_forget(struct watch *watch);

void waits_birth(const struct watch *watch, struct thread *thread);
/* A sample of where the thread blocks is about to be fed. */
void waits_before_block(struct watch *watch, struct thread *thread);
void waits_switch(struct watch *watch, struct thread *thread, const struct kernel_record *record);

/* Looks at blocked threads whose place is unknown. Returns when to call again, or 0. */
uint64_t waits_look(struct watch *watch, uint64_t *last_look_ns);

/* Charges the thread's waits up to `now`, and fills in its times for the interval. */
void waits_end_interval(struct watch *watch, struct thread *thread, uint64_t now,
                        struct counts_record *counts);
