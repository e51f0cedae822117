/* Time off the CPU, from SWITCH records. A wait lasts until its thread runs again.
 *
 * With privileges, a sample at each switch says where the thread blocked, and every wait is
 * charged whole. Without, blocked threads are sampled through /proc a hundred times a second,
 * and each sample is charged the time since the last.
 *
 * When the budget thins those samples out, a brief wait that has one stands for those that have
 * none, up to the time that the thread was measured to wait. A long wait counts once, and /proc
 * says where it is if no sample did. */
#pragma once

#include "collect/descriptors/event_sets.h"
#include "collect/notices.h"
#include "collect/tasks/tasks.h"
#include "kernel/decode.h"

struct wait_tracker {
    struct tasks *tasks;
    const struct event_sets *sets;
    struct notices *notices;
    bool enabled;
    bool gives_times; /* else threads' queued and blocked time come from thread_times.h */
    bool proc_due;    /* some blocked thread has no known place */
    uint64_t last_proc_ns;
};

/* Starts from each thread's present state. Call it when measuring starts or resumes. */
void waits_start(struct wait_tracker *waits);
void waits_pause(struct wait_tracker *waits);
/* After lost records, nothing is known of any thread until it next switches. */
void waits_forget(struct wait_tracker *waits);

void waits_birth(const struct wait_tracker *waits, struct thread *thread);
/* A sample of where the thread blocks is about to be queued. It stands for `weight` waits. */
void waits_before_block(struct wait_tracker *waits, struct thread *thread, double weight);
/* How many waits the present one stands for, if it ends now. */
uint32_t waits_count(const struct thread *thread, uint64_t now);
void waits_switch(struct wait_tracker *waits, struct thread *thread,
                  const struct kernel_record *record);

/* Samples, through /proc, the blocked threads whose place is unknown. Returns when to call again,
 * or 0. */
uint64_t waits_sample_proc(struct wait_tracker *waits);

/* Charges the thread's waits up to `now`, and fills in its times for the interval. Together they
 * are at most `idle_ns`, the part of the interval in which it did not run. */
void waits_end_interval(struct wait_tracker *waits, struct thread *thread, uint64_t now,
                        double idle_ns, bool switches_lost, struct counts_record *counts);
