/* Counts on a hybrid CPU. Core types differ in their rates and in how many counters they have, so
 * each is scaled by the time spent on it, and only then are they added up. */
#pragma once

#include "collect/counting/count_matrix.h"
#include "collect/counting/count_reconcile.h"

/* One event's sites, one on each core type that has it. */
struct core_type_counts {
    size_t column;
    const struct counter_sites *where;
    const struct counter_value *inherited; /* for each site */
    const struct counter_value *rows;      /* for each of the input's rows, then each site */
    const size_t *places;                  /* for each of the input's rows, the matrix's */
};

/* These must be counted before any hardware event. */
static inline bool is_core_type_clock(const struct event *event)
{
    return event->source == SOURCE_PERF && event->core_type && event->status == STATUS_OK;
}

/* Whether the matrix has the time on each core type of a hardware event's sites. */
bool core_types_timed(const struct count_matrix *matrix, const struct counter_sites *where);

/* As scale_event_counts, whose input has the sites joined. Also sets the event's parts. */
struct scaled_total core_types_scale(struct count_matrix *matrix, const struct scaling_input *input,
                                     const struct core_type_counts *counts);

/* Sets the totals of the events that show `whole` on one core type. */
void core_types_set_part(struct count_matrix *matrix, const struct event *whole,
                         const struct cpuset *core_type, struct scaled_total total);
/* A part is partial if its whole is, and is not counted if its whole is not. */
void core_types_finish_part(struct count_matrix *matrix, size_t column);
