/* Which data the sampled accesses touch. Rows come heaviest first. A zeroed table is empty, and
 * freeing one leaves it so. */
#pragma once

#include "model/query/query.h"

enum data_grouping {
    DATA_BY_OBJECT, /* a global variable, or a mapping */
    DATA_BY_PAGE,
    DATA_BY_LINE,
};

enum {
    DATA_PAGE_BYTES = 4096,
    DATA_LINE_BYTES = 64,
    DATA_MAX_USERS = 5,
};

struct data_user {
    const struct function *function;
    double percent; /* of the row */
};

struct data_row {
    uint64_t key;    /* the same in every snapshot */
    uint32_t object; /* the stream's id */
    const char *name;
    const char *module;
    enum data_kind kind;
    uint64_t address; /* of the page or line; 0 for an object, or once the address was dropped */
    double weight;
    double samples;
    double percent;
    double latency;     /* the mean, in cycles, or NAN */
    const char *source; /* where most loads were served from: "L1", "RAM"..., or empty */
    struct data_user users[DATA_MAX_USERS]; /* the functions that touch it most */
    size_t user_count;
};

struct data_table {
    struct data_row *rows;
    size_t count;
    struct query_totals totals;
};

/* `object` narrows it to one object, unless it is 0. The query's source does not apply. */
struct data_table data_of(const struct snapshot *snapshot, const struct query *query,
                          enum data_grouping grouping, uint32_t object);
void data_table_free(struct data_table *table);

/* "global", "heap", "stack"... */
const char *data_kind_name(enum data_kind kind);
