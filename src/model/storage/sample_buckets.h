/* Samples, waits and accesses, summed into buckets.
 *
 * Each interval's buckets become an immutable block that points to the one before, so a tick costs
 * only what the interval held, and snapshots share the rest. When the chain outgrows its first
 * block, it is merged into a new first block. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum bucket_kind {
    BUCKET_SAMPLE,
    BUCKET_WAIT,
    BUCKET_ACCESS,
    BUCKET_CALLERS, /* a leading sample once more, with the stack that perftop took by itself */
    /* Its subject is a struct link_subject, its source the other party's name, and its address that
     * one's stack, paired with its tid. */
    BUCKET_LINK,
    BUCKET_WAIT_END, /* its subject is the reason, and its address a range of lengths */
    BUCKET_SYSCALL,  /* see syscall_buckets.h */
};

struct link_subject {
    uint16_t object; /* a label */
    uint8_t kind;
    uint8_t other_reason;
};

/* It has no padding, so it is hashed and compared as bytes. */
struct bucket_key {
    uint64_t address; /* of the code or the data; 0 once it is dropped to save memory */
    uint32_t thread;  /* 0 once the thread is forgotten */
    int32_t pid;
    uint32_t stack;
    uint32_t subject; /* a sample's event, by serial number; a wait's reason; an access's object */
    uint16_t name;    /* the thread's, as a label */
    uint16_t source;  /* an access's, as a label */
    uint16_t kind;
    uint16_t shallow; /* a sample that was taken without its callers */
};

struct bucket {
    struct bucket_key key;
    double weight;
    double count;
    double squares;      /* of each sample's weight */
    float recent_weight; /* decayed, as of its block */
    float recent_count;
    float recent_squares;
    float latency; /* the sum over the `timed` accesses that had one */
    float timed;
    float longest; /* of ended waits */
};

struct bucket_block {
    const struct bucket_block *previous;
    struct bucket *buckets;
    size_t count;
    double decay;         /* what this interval did to the weight of all earlier ones */
    size_t chain_length;  /* the blocks before it */
    size_t chain_buckets; /* in it and those, but for the first */
    size_t first_buckets; /* in the first block */
};

/* Buckets being summed, in order of first use. A zeroed one is empty. */
struct bucket_table {
    VEC(struct bucket) buckets;
    uint32_t *index;
    size_t index_size;
};

void bucket_table_add(struct bucket_table *table, const struct bucket *bucket);
void bucket_table_free(struct bucket_table *table);

/* Empties the table into a new block, which takes over the reference to `previous`. */
const struct bucket_block *bucket_block_create(struct bucket_table *table,
                                               const struct bucket_block *previous, double decay);

/* Whether merging is due. */
bool bucket_chain_is_long(const struct bucket_block *newest);
/* One new block with the sums of the chain. `fold` may take detail from each key first. */
const struct bucket_block *bucket_chain_merge(const struct bucket_block *newest,
                                              void (*fold)(void *context, struct bucket_key *key),
                                              void *context);
