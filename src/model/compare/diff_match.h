/* Finds the functions of one snapshot again in another, whose binaries may have been rebuilt or
 * renamed. */
#pragma once

#include "base/map.h"
#include "model/query/flat_profile.h"

struct diff_match {
    struct symbol_table tables[2];
    size_t *partners[2];   /* for each row, the other side's row plus one, or 0 */
    struct map modules[2]; /* the hashes of their names */
};

struct diff_match diff_match_functions(const struct snapshot *const sides[2],
                                       const struct query *query);
void diff_match_free(struct diff_match *matches);

/* The length of a function's name without the suffix of a clone, as in "parse.isra.0", which the
 * compiler numbers anew in each build. */
size_t diff_name_length(const char *name);
