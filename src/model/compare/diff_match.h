/* Finds the functions of one snapshot again in another, whose binaries may have been rebuilt or
 * renamed. Private to the model. */
#pragma once

#include "base/map.h"
#include "model/query/flat_profile.h"

struct pairing {
    struct symbol_table tables[2];
    size_t *partners[2];   /* for each row, the other side's row plus one, or 0 */
    struct map modules[2]; /* the hashes of their names */
};

struct pairing pairing_make(const struct snapshot *const sides[2], const struct query *query);
void pairing_free(struct pairing *pairing);
