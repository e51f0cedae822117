/* One interval's counts, a row for each thread or CPU and a column for each event, on
 * their way into the stream. A count starts as NAN, for "not measured". */
#pragma once

#include "collect/descriptors/event_sets.h"
#include "collect/emit_plan.h"
#include "collect/tasks/tasks.h"

struct count_matrix {
    const struct emitted_plan *emitted;
    size_t clock; /* its column */
    double *counts;
    struct total_record *totals; /* by column; `event` is 0 where there is none */
};

/* Where one part of an event is counted. */
struct counter_site {
    const struct event_set *set;
    size_t slot;
};

struct counter_sites {
    VEC(struct counter_site) sites;
};

struct count_matrix matrix_create(const struct emitted_plan *emitted, size_t rows);
void matrix_free(struct count_matrix *matrix);

static inline double *matrix_at(const struct count_matrix *matrix, size_t row, size_t column)
{
    return &matrix->counts[row * matrix->emitted->events.count + column];
}

void matrix_find_sites(const struct event_sets *sets, const struct event *event,
                       struct counter_sites *out);

/* What was counted there in this interval. */
struct counter_value matrix_site_value(struct counter_site site, const struct event_fds *fds);

void matrix_set_total(struct count_matrix *matrix, size_t column, double count,
                      struct counter_value value, bool partial);
/* For a count that comes from elsewhere, but covers the same time as the clock. */
void matrix_set_derived_total(struct count_matrix *matrix, size_t column, double count,
                              bool partial);

/* The part of `ns` that a SOURCE_USER_TIME or SOURCE_SYSTEM_TIME event gets; NAN if unknown. */
double matrix_mode_time(const struct event *event, double ns, struct mode_split split);

/* Adds a THREAD_COUNTS or CPU_COUNTS record, with no off-CPU times yet. */
struct counts_record *matrix_emit_row(const struct count_matrix *matrix, size_t row,
                                      struct analyser_queue *queue, enum record_type type,
                                      uint32_t owner);
void matrix_emit_totals(const struct count_matrix *matrix, struct analyser_queue *queue);
