/* The reader's side of one perf ring: a control page, then a power of two of data bytes. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RING_MAX_RECORD = 65536
};

struct ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;
    uint64_t head; /* as of the last ring_refresh */
    uint64_t tail;
};

void ring_init(struct ring *ring, void *control, const void *data, size_t size);

/* Learns what the kernel has written since the last call. */
void ring_refresh(struct ring *ring);

/* The next record's time, without copying it. False when there is none. A header that cannot be
 * right discards everything written so far. */
bool ring_next_time(struct ring *ring, uint64_t *time);

/* The record that ring_next_time found, valid until ring_consume. One that wraps around is put
 * together in `scratch`, which holds RING_MAX_RECORD bytes. */
const struct perf_event_header *ring_peek(const struct ring *ring, void *scratch);
void ring_consume(struct ring *ring);
