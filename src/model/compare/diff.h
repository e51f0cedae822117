/* Two snapshots side by side, compared by absolute cost, so that an unchanged function reads as
 * unchanged. They may come from different runs, of rebuilt or renamed binaries. */
#pragma once

#include <math.h>

#include "base/vec.h"
#include "model/query/query.h"

struct diff_row {
    const char *name;
    const char *module; /* symbols; else NULL */
    const char *reason; /* waits; else NULL */
    struct unit unit;   /* of the event behind the figures; empty for a metric */
    enum metric_unit metric_unit;
    uint32_t function; /* symbols and modules: its id in the new snapshot, or 0 if it is gone */
    double before;     /* NAN if it was not measured */
    double after;
    double change_percent; /* NAN if either is, or if `before` is 0 and `after` is not */
    bool significant;      /* beyond what noise explains */
    bool scant;            /* symbols: under 10 samples or 1% on each side */
    bool partial;          /* not like for like, as when a side misses some threads */
};

static inline bool diff_row_has_both(const struct diff_row *row)
{
    return !isnan(row->before) && !isnan(row->after);
}

struct diff_rows {
    struct diff_row *rows;
    size_t count;
};

struct diff {
    const struct snapshot *before; /* both retained */
    const struct snapshot *after;
    bool per_second; /* else counts and costs are totals */
    struct diff_rows events;
    struct diff_rows metrics;
    struct diff_rows symbols; /* self cost, the largest change first */
    const char *notice;       /* why symbols could not be compared, or NULL */

    struct diff_rows modules; /* only against a baseline; each is named by its path */

    /* Only between runs. */
    struct diff_rows times; /* elapsed_s, then the sum of each thread value that was measured */
    struct diff_rows waits; /* by function and reason, the largest change first; no idle ones */
    VEC(char *) warnings;   /* all that a reader must know, `notice` included */
};

/* The totals of two runs, from their summaries; or their rates, if they were watched for unequal
 * times. */
struct diff *diff_runs(const struct snapshot *before, const struct snapshot *after);
/* A baseline and a later snapshot: counts and costs are per second, in the query's window. */
struct diff *diff_rates(const struct snapshot *before, const struct snapshot *after,
                        const struct query *query);
void diff_free(struct diff *diff); /* NULL is fine */

/* NULL if there is no such row. */
static inline const struct diff_row *diff_find(const struct diff_rows *rows, const char *name)
{
    for (size_t i = 0; i < rows->count; i++)
        if (strcmp(rows->rows[i].name, name) == 0)
            return &rows->rows[i];
    return NULL;
}
