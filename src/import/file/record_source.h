/* The records of one perf.data file or pipe, in the order in which they were written, and
 * decompressed. */
#pragma once

#include <stdbool.h>

#include "import/file/record_blocks.h"

enum source_state {
    SOURCE_OPEN,
    SOURCE_ENDED,
    SOURCE_CUT_SHORT,
    SOURCE_DAMAGED,
};

/* Reads from a descriptor, waiting if need be. 0 at the end, after a failure, and to give up. */
struct byte_reader {
    size_t (*read)(void *context, int fd, void *bytes, size_t size);
    void *context;
};

#define SOURCE_UNBOUNDED UINT64_MAX

struct record_source;

/* Borrows `blocks` and `fd`, and reads `size` bytes from where it stands. */
struct record_source *record_source_create(struct record_blocks *blocks, struct byte_reader reader,
                                           int fd, uint64_t size);
void record_source_destroy(struct record_source *source);

/* The next record, for the caller to release; none once the state is not OPEN. */
struct held_record record_source_next(struct record_source *source);
enum source_state record_source_state(const struct record_source *source);
