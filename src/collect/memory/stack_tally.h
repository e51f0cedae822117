/* The pages that stay in one process, summed by the stack that first touched them, now and over
 * the recent past. A stack's gain tells a leak from memory that was filled once. */
#pragma once

#include "collect/memory/touched_pages.h"
#include "stream/record.h"

enum {
    TALLIES_KEPT = 64,
    TALLY_ROWS_MOST = 256,
};

struct stack_tally {
    uint64_t ns;
    VEC(struct retained_record) rows; /* the largest first; any that overflow are stack 0 */
};

/* Oldest first. A zeroed one is empty. */
struct stack_tallies {
    struct stack_tally all[TALLIES_KEPT];
    size_t count;
};

void stack_tallies_add(struct stack_tallies *tallies, const struct touched_pages *pages,
                       uint64_t now);
/* Sends the newest, with each stack's gain over about the last `seconds`. */
void stack_tallies_emit(const struct stack_tallies *tallies, double seconds,
                        struct record_sink sink);
void stack_tallies_free(struct stack_tallies *tallies);
