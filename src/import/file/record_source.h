/* The records of one perf.data file or pipe, in the order in which they were written, and
 * decompressed. It holds a few hundred kilobytes, whatever the size of the file. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

/* Borrows `fd`, and reads `size` bytes from where it stands. */
struct record_source *record_source_create(struct byte_reader reader, int fd, uint64_t size);
void record_source_destroy(struct record_source *source);

/* An aligned copy of the next record, for the caller to free. NULL once the state is not OPEN. */
struct perf_event_header *record_source_next(struct record_source *source);
enum source_state record_source_state(const struct record_source *source);
