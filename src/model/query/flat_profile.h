/* Flat profiles: by function, by module, around one function, and within one. Rows come heaviest
 * first. A zeroed table is empty, and freeing one leaves it so. */
#pragma once

#include "model/query/query.h"

enum {
    COLUMN_MIN_SAMPLES = 5, /* of an event; below this, functions get no share of its count */
    RATIO_MIN_SAMPLES = 30  /* of each input; a function's metric is withheld below this */
};

struct symbol_row {
    const struct function *function; /* NULL in a table of modules */
    const struct module *module;
    double self;    /* inlined code counts for the function around it */
    double total;   /* with callees, recursion counted once; NAN without call graphs */
    double samples; /* behind `self`; not a whole number in the recent window */
    double self_percent;
    double total_percent;
    const double *counts;  /* for each of the snapshot's events; NAN unless it is sampled */
    const double *shares;  /* the same counts, in percent of all that the query selected */
    const double *metrics; /* for each of the snapshot's function_metrics */
};

struct symbol_table {
    struct symbol_row *rows;
    size_t count;
    struct query_totals totals;
    double kernel_percent;
    double nameless_percent;
    double *figures; /* what the rows point into */
};

struct symbol_table flat_profile_by_function(const struct snapshot *snapshot,
                                             const struct query *query);
struct symbol_table flat_profile_by_module(const struct snapshot *snapshot,
                                           const struct query *query);
void symbol_table_free(struct symbol_table *table);

struct neighbor {
    const struct function *function;
    double weight;
    double percent; /* of the chosen function's total */
};

/* A function's direct callers and callees. */
struct neighbors {
    struct neighbor *callers;
    size_t caller_count;
    struct neighbor *callees;
    size_t callee_count;
    double self; /* without what is inlined into it, which is among the callees */
    double total;
    struct query_totals totals;
};

struct neighbors neighbors_of(const struct snapshot *snapshot, const struct query *query,
                              uint32_t function);
void neighbors_free(struct neighbors *neighbors);

struct address_row {
    uint64_t address;
    double weight;
    double samples;
    double percent; /* of the function's own weight */
};

/* Where one function's self cost falls, by rising address. The filter does not apply. */
struct address_table {
    struct address_row *rows;
    size_t count;
    double weight; /* the function's, which includes samples whose address was let go */
    double samples;
    struct query_totals totals;
};

struct address_table addresses_of(const struct snapshot *snapshot, const struct query *query,
                                  uint32_t function);
void address_table_free(struct address_table *table);
