/* A thread's queued and blocked time, from the scheduler's own sums, at no cost to the target.
 * It was blocked for whatever part of its life it was neither running nor queued.
 *
 * The sums are gone once a thread exits, and in a crowd the threads take turns to be read. The time
 * since a thread was last read is then taken to be like the stretch before it. */
#pragma once

#include "collect/tasks/tasks.h"

/* Returns what the sums gained since the last call, and reads them unless a tick just has. False if
 * the thread is gone or is read for the first time. */
bool thread_times_read(struct thread *thread, struct proc_schedule *gain, uint64_t *wall_ns);

/* Discards whatever the threads did until now. */
void thread_times_start(struct tasks *tasks);

struct times_interval {
    uint64_t end_ns;
    uint64_t length_ns;
    uint64_t turn;  /* the interval's number */
    size_t threads; /* how many ran in it */
    bool unusable;  /* it was partly paused, which the sums know nothing of */
};

/* Fills in the thread's times. `cpu_ns` is its count of task-clock, or NAN. */
void thread_times_end_interval(struct thread *thread, const struct times_interval *interval,
                               double cpu_ns, struct counts_record *counts);
