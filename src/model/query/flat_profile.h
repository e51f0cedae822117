/* Flat profiles, by function or by module. Rows come heaviest first. A zeroed table is empty, and
 * freeing one leaves it so. */
#pragma once

#include "model/query/query.h"

enum {
    COLUMN_MIN_SAMPLES = 5, /* of an event; below this, functions get no share of its count */
    RATIO_MIN_SAMPLES = 30  /* of each input; a function's metric is withheld below this */
};

struct symbol_row {
    const struct function *function; /* NULL in a table of modules */
    const struct module *module;
    double self;    /* inlined code counts for the function around it, unless the query says so */
    double total;   /* with callees, recursion counted once; NAN without call graphs */
    double samples; /* behind `self`; not a whole number in the recent window */
    double self_squares; /* of the weights of those samples */
    double self_percent;
    double total_percent;
    double self_margin; /* these two in points of percent */
    double total_margin;
    const double *counts;  /* for each of the snapshot's events; NAN unless it is sampled */
    const double *shares;  /* the same counts, in percent of all that the query selected */
    const double *metrics; /* for each of the snapshot's function_metrics */
    const double *count_margins;
    const double *metric_margins;
};

struct symbol_table {
    struct symbol_row *rows;
    size_t count;
    struct query_totals totals;
    double *figures; /* what the rows point into */
};

struct symbol_table flat_profile_by_function(const struct snapshot *snapshot,
                                             const struct query *query);
struct symbol_table flat_profile_by_module(const struct snapshot *snapshot,
                                           const struct query *query);
void symbol_table_free(struct symbol_table *table);
