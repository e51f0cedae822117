/* The memory that records are read into. They stay where they are until they have been used, since
 * copying stacks would take as long as reading them. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RECORD_BLOCK_SIZE = 512 << 10
};

struct record_block {
    struct record_block *next_spare;
    size_t references;
    size_t size;
    uint64_t words[];
};

/* A zeroed one is empty. */
struct record_blocks {
    struct record_block *spare;
    size_t bytes_in_use;
};

/* An aligned record, and one reference to its block. Both are NULL for none. */
struct held_record {
    const struct perf_event_header *header;
    struct record_block *block;
};

/* Returns a reference. */
struct record_block *record_block_create(struct record_blocks *blocks, size_t size);
/* NULL is fine. */
void record_block_release(struct record_blocks *blocks, struct record_block *block);
/* All must have been released. */
void record_blocks_free(struct record_blocks *blocks);
