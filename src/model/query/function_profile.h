/* The profile of one function: its callers and callees, heaviest first, and its hot addresses.
 * A zeroed result is empty, and freeing one leaves it so. */
#pragma once

#include "model/query/query.h"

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
    double weight; /* the function's, which includes samples whose address was dropped */
    double samples;
    struct query_totals totals;
};

struct address_table addresses_of(const struct snapshot *snapshot, const struct query *query,
                                  uint32_t function);
void address_table_free(struct address_table *table);
