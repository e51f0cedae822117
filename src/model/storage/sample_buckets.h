/* Samples, waits and accesses, summed into cells. Private to the model.
 *
 * Each interval's cells become an immutable block that points to the one before, so a tick costs
 * only what the interval held, and snapshots share the rest. When the chain outgrows its first
 * block, it is merged into a new first block. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum cell_kind {
    CELL_SAMPLE,
    CELL_WAIT,
    CELL_ACCESS,
};

/* It has no padding, so it is hashed and compared as bytes. */
struct cell_key {
    uint64_t address; /* of the code or the data; 0 once it is let go */
    uint32_t thread;  /* 0 once the thread is forgotten */
    int32_t pid;
    uint32_t stack;
    uint32_t subject; /* a sample's event, by serial number; a wait's reason; an access's object */
    uint16_t name;    /* the thread's, as a label */
    uint16_t source;  /* an access's, as a label */
    uint16_t kind;
    uint16_t shallow; /* a sample that was taken without its callers */
};

struct cell {
    struct cell_key key;
    double weight;
    double count;
    float recent_weight; /* decayed, as of its block */
    float recent_count;
    float latency; /* the sum over the `timed` accesses that had one */
    float timed;
};

struct cell_block {
    const struct cell_block *previous;
    struct cell *cells;
    size_t count;
    double decay;        /* what this interval did to the weight of all earlier ones */
    size_t chain_length; /* the blocks before it */
    size_t chain_cells;  /* in it and those, but for the first */
    size_t first_cells;  /* in the first block */
};

/* Cells being summed, in order of first use. A zeroed one is empty. */
struct cell_table {
    VEC(struct cell) cells;
    uint32_t *index;
    size_t index_size;
};

void cell_table_add(struct cell_table *table, const struct cell *cell);
void cell_table_free(struct cell_table *table);

/* Empties the table into a new shared block, which takes over the reference to `previous`. */
const struct cell_block *cell_block_create(struct cell_table *table,
                                           const struct cell_block *previous, double decay);

/* Whether merging is due. */
bool cell_chain_is_long(const struct cell_block *newest);
/* One new block with the sums of the chain. `fold` may take detail from each key first. */
const struct cell_block *cell_chain_merge(const struct cell_block *newest,
                                          void (*fold)(void *context, struct cell_key *key),
                                          void *context);
