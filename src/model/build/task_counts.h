/* The counts of one thread or one CPU.
 *
 * It takes no memory until its owner first runs, and owners that never ran share one row of each
 * snapshot, so thousands of sleeping threads cost little. */
#pragma once

#include "model/build/event_totals.h"

struct task_count {
    double open;
    double last;
    double total;     /* NAN if the owner ran, but this event was never measured for it */
    double missed_ns; /* its CPU time in intervals where the event had no turn at all */
};

/* A zeroed one is empty. */
struct task_counts {
    struct task_count *entries; /* by the events' positions; absent ones are all zero */
    uint8_t width;
    bool has_open;
    bool has_last;
    double cpu_ns;
    uint64_t first_counted; /* sequence numbers of intervals; 0 for never */
    uint64_t last_counted;
};

void task_counts_take(struct task_counts *counts, const struct event_totals *totals,
                      const struct counts_record *record);
/* Call it before totals_close. Without a record for the interval, an owner
 * that is `counted` slept, and any other was not measured. */
void task_counts_close(struct task_counts *counts, const struct event_totals *totals,
                       uint64_t sequence, bool counted);
/* Call it after task_counts_close, with a thread's CPU time in that interval. An event's total is
 * extrapolated over intervals where it had no turn, and this lets the thread's total follow. */
void task_counts_add_time(struct task_counts *counts, struct event_totals *totals, double cpu_ns);
/* Forgets one event, whose position is being reused. */
void task_counts_forget(struct task_counts *counts, size_t event);
void task_counts_zero(struct task_counts *counts);
void task_counts_free(struct task_counts *counts);

/* Hands out a snapshot's rows, using the previous one again where it is equal. */
struct row_pool {
    struct snapshot_storage *storage;
    const struct event_totals *totals;
    uint64_t sequence;
    double *next;
    size_t room;
    const double *idle[SPAN_COUNT];
};

const double *task_counts_publish(const struct task_counts *counts, struct row_pool *pool,
                                  enum span span);
