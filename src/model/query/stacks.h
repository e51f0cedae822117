/* Whole stacks: of samples, or of waits with their reasons. Rows come heaviest first.
 * A zeroed table is empty, and freeing one leaves it so. */
#pragma once

#include "base/measure/wait_reason.h"
#include "model/query/query.h"

enum {
    STACK_MAX_DEPTH = 1024 /* a deeper stack keeps its outer frames and its innermost one */
};

enum stack_grouping {
    STACKS_MERGED,
    STACKS_BY_THREAD_NAME,
};

enum wait_rank {
    WAIT_STALL, /* it holds its thread up: a lock, a disk, a blocked event loop */
    WAIT_PLAIN,
    WAIT_IDLE, /* the thread never woke, or it is a runtime's own and has nothing to do */
};

struct waker {
    int32_t tid; /* 0 if it is not known */
    const char *name;
    uint32_t stack; /* from which it wakes the waiter, or 0 */
};

/* One wait that was far longer than is usual at its stack, or that is long and came alone. */
struct slow_wait {
    uint64_t sequence; /* of the snapshot in whose interval it ended */
    uint32_t thread;
    uint32_t stack;
    enum wait_reason reason;
    double ns;
    double usual_ns; /* NAN for one that only came alone */
    /* Of its thread, so far. */
    double thread_long_ns;
    double thread_long_waits;
    double thread_waits;
    double began_s; /* since the start */
};

struct stack_row {
    uint32_t stack;     /* see stack_frames; 0 if none is known */
    const char *thread; /* its name at the time; empty when merged */
    enum wait_reason reason;
    double weight;
    double samples; /* NAN for estimated waits */
    double percent;
    /* The rest is set only by model/diagnose/wait_ranking.h. */
    enum wait_rank rank;
    double max_ns; /* these two are of the waits that have ended; NAN if unknown */
    double p99_ns;
    const char *object; /* the lock, file or peer that is usually waited on, or NULL */
    struct waker woken_by;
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
/* For whoever builds a table: sorts it, sets the percentages and applies the filter. */
void stack_table_finish(struct stack_table *table, const struct snapshot *snapshot,
                        const struct query *query);
void stack_table_free(struct stack_table *table);

/* Fills `frames`, outermost first, and returns how many there are. */
size_t stack_frames(const struct snapshot *snapshot, uint32_t stack,
                    const struct function *frames[static STACK_MAX_DEPTH]);

/* The function to name for a stack: the innermost of the program's own, else of a language's
 * runtime, else of the system's libraries, else of the kernel. NULL for no stack. */
const struct function *stack_culprit(const struct snapshot *snapshot, uint32_t stack);
