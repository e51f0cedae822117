/* A thread's software counts from /proc, for the time in which it has no counters of its own. They
 * only move counts from `unattributed` to its row, and never change a total. */
#pragma once

#include "collect/counting/count_matrix.h"

/* Whether /proc has a figure for every event that is counted. */
bool proc_rows_can_serve(const struct event_sets *sets);

/* Adds what the thread has done since the last read, or since its birth. */
void proc_rows_read(struct thread *thread);
/* Discards what it has done so far. */
void proc_rows_restart(struct thread *thread);

/* Brings the figures up to the end of the interval. Call it before the rows are chosen. */
void proc_rows_end_interval(struct tasks *tasks, const struct event_sets *sets);
/* Adds the figures to a column whose total is set. The rows never come to exceed that total. */
void proc_rows_fill(const struct count_matrix *matrix, size_t column, struct thread *const *rows,
                    size_t row_count);
