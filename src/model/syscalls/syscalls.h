/* System calls, summed by call, by file or peer, and by calling function. */
#pragma once

#include "base/vec.h"
#include "model/query/query.h"

/* Each is NAN where it is not known. Bytes are NAN too for a call that moves none. */
enum syscall_figure {
    SYSCALL_COUNT,
    SYSCALL_NS,
    SYSCALL_ERRORS,
    SYSCALL_BYTES,
    SYSCALL_SEEN,    /* the calls that were traced or sampled, which the others rest on */
    SYSCALL_COST_NS, /* the CPU time that measuring added to them */
    SYSCALL_FIGURES,
};

/* What tells rows apart. These combine. */
enum syscall_grouping {
    SYSCALLS_BY_CALL = 1,
    SYSCALLS_BY_OBJECT = 2,
    SYSCALLS_BY_FUNCTION = 4,
    SYSCALLS_BY_ALL = 7,
};

/* What the grouping leaves out, or is not known, is empty or NULL. */
struct syscall_row {
    uint64_t key;
    const char *name;
    const char *object;
    const struct function *function;
    uint32_t thread; /* if only one made the calls; else 0 */
    double figures[SYSCALL_FIGURES];
    bool estimated;
};

struct syscall_table {
    VEC(struct syscall_row) rows; /* the most frequent first */
    double seconds;               /* in which calls were watched: the divisor for rates */
    double cost_ns;               /* of all rows */
    bool estimated;               /* some row is */
};

/* The filter looks at the call, the object and the function. */
struct syscall_table syscalls_of(const struct snapshot *snapshot, const struct query *query,
                                 enum syscall_grouping grouping);
void syscall_table_free(struct syscall_table *table);
