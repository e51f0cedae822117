/* Walks the buckets that a query selects. */
#pragma once

#include "model/storage/snapshot_storage.h"

struct sample_scan {
    /* The current bucket, with its figures in the query's window. */
    const struct bucket *bucket;
    double weight;
    double squares;
    double count;
    struct query_totals totals; /* of the buckets so far */

    const struct dictionary *dictionary;
    const struct query *query;
    enum bucket_kind kind;
    uint32_t serial; /* of the event, for samples */
    bool deep_only;  /* it skips samples that were taken without their callers */
    const struct bucket_block *block;
    size_t next;
    double factor; /* how far the current block has decayed */
};

/* The query's own source: the leading event's samples, or the waits. */
struct sample_scan scan_source(const struct snapshot *snapshot, const struct query *query);
struct sample_scan scan_event(const struct snapshot *snapshot, const struct query *query,
                              size_t event);
struct sample_scan scan_kind(const struct snapshot *snapshot, const struct query *query,
                             enum bucket_kind kind);
bool scan_next(struct sample_scan *scan);
/* The time within the window for which a kind of evidence was gathered: the divisor for its rates.
 */
double scan_evidence_seconds(const struct snapshot *snapshot, enum window window,
                             enum evidence_kind kind);

struct stack_sum {
    uint32_t stack;
    double weight;
    double squares;
    double count;
};

/* The query's source, summed by stack, so that each stack need be walked only once. */
struct stack_sums {
    VEC(struct stack_sum) stacks;
    struct query_totals totals;
};

struct stack_sums scan_stacks(const struct snapshot *snapshot, const struct query *query);
/* The same, but with call graphs on, it leaves out the samples from before they were. */
struct stack_sums scan_call_stacks(const struct snapshot *snapshot, const struct query *query);
/* The samples whose callers perftop took by itself, if they are most of them; else all. */
struct stack_sums scan_deepest_stacks(const struct snapshot *snapshot, const struct query *query);

/* Whether the filter accepts the function's name or its module's. */
bool query_matches_function(const struct query *query, const struct function *function);
/* Whether it accepts any frame. `tried` starts empty, and remembers the functions tried. */
bool query_matches_stack(const struct query *query, const struct dictionary *dictionary,
                         uint32_t stack, struct map *tried);

/* Numbers keys in order of first use: the result is `next` for a new one. */
size_t index_of_key(struct map *index, uint64_t key, size_t next);

/* Points to the vector's item for a key. Only for a new key is the last argument evaluated. */
#define vec_find_or_add(vec, index, key, ...)                                                      \
    ({                                                                                             \
        const size_t at_ = index_of_key(index, key, (vec)->count);                                 \
        if (at_ >= (vec)->count)                                                                   \
            vec_push(vec, __VA_ARGS__);                                                            \
        &(vec)->items[at_];                                                                        \
    })

static inline uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

static inline double percent_of(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}
