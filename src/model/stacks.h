/* Whole stacks: every one for the exports, and waits with their reasons. Rows come heaviest first.
 * A zeroed table is empty, and freeing one leaves it so. */
#pragma once

#include "model/query.h"

enum {
    STACK_MAX_DEPTH = 1024 /* a deeper stack keeps its outer frames and its innermost one */
};

enum stack_grouping {
    STACKS_MERGED,
    STACKS_BY_THREAD_NAME,
};

struct stack_row {
    uint32_t stack;     /* see stack_frames; 0 if none is known */
    const char *thread; /* its name at the time; empty when merged */
    const char *reason; /* of a wait; else empty */
    double weight;
    double samples;
    double percent;
};

struct stack_table {
    struct stack_row *rows;
    size_t count;
    struct query_totals totals;
};

/* With SOURCE_WAITS, one row for each stack and reason. The filter looks at the frames, the reason
 * and the thread's name. */
struct stack_table stacks_of(const struct snapshot *snapshot, const struct query *query,
                             enum stack_grouping grouping);
void stack_table_free(struct stack_table *table);

/* Fills `frames`, outermost first, and returns how many there are. */
size_t stack_frames(const struct snapshot *snapshot, uint32_t stack,
                    const struct function *frames[static STACK_MAX_DEPTH]);

/* The function to name for a stack: the innermost one outside the kernel and the system's
 * libraries, else the innermost outside the kernel, else the innermost. NULL for no stack. */
const struct function *stack_culprit(const struct snapshot *snapshot, uint32_t stack);
