/* One interval's counts, a row for each thread or CPU and a column for each declared event, on
 * their way into the stream. A cell starts as NAN, for "not measured". */
#pragma once

#include "collect/emit_plan.h"

struct sheet {
    const struct declared *declared;
    size_t clock; /* its column */
    double *cells;
    struct total_record *totals; /* by column; `event` is 0 where there is none */
};

/* Where one part of an event is counted. */
struct event_site {
    const struct layer *layer;
    size_t slot;
};

struct event_sites {
    VEC(struct event_site) sites;
};

struct sheet sheet_create(const struct declared *declared, size_t rows);
void sheet_free(struct sheet *sheet);

static inline double *sheet_cell(const struct sheet *sheet, size_t row, size_t column)
{
    return &sheet->cells[row * sheet->declared->events.count + column];
}

void sheet_find_sites(const struct layers *layers, const struct event *event,
                      struct event_sites *out);

/* What a tap counted there in this interval. */
struct reading sheet_reading(struct event_site site, const struct tap *tap);

void sheet_set_total(struct sheet *sheet, size_t column, double count, struct reading reading,
                     bool partial);
/* For a count that comes from elsewhere, but covers the same time as the clock. */
void sheet_set_derived_total(struct sheet *sheet, size_t column, double count, bool partial);

/* The part of `ns` that a SOURCE_USER_TIME or SOURCE_SYSTEM_TIME event gets; NAN if unknown. */
double sheet_mode_time(const struct event *event, double ns, struct mode_split split);

/* Adds a THREAD_COUNTS or CPU_COUNTS record, with no off-CPU times yet. */
struct counts_record *sheet_feed_row(const struct sheet *sheet, size_t row, struct feed *feed,
                                     enum record_type type, uint32_t owner);
void sheet_feed_totals(const struct sheet *sheet, struct feed *feed);
