#include "kernel/ring.h"

#include <string.h>

#include "kernel/decode.h"

void ring_init(struct ring *ring, void *control, const void *data, size_t size)
{
    *ring = (struct ring){.control = control, .data = data, .size = size};
    ring->head = ring->tail = ring->control->data_tail;
}

void ring_refresh(struct ring *ring)
{
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Records are aligned to eight bytes, so neither a header nor a word ever wraps. */
static const void *at(const struct ring *ring, size_t offset)
{
    return ring->data + ((ring->tail + offset) & (ring->size - 1));
}

static void advance(struct ring *ring, uint64_t tail)
{
    ring->tail = tail;
    __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
}

bool ring_next_time(struct ring *ring, uint64_t *time)
{
    const uint64_t unread = ring->head - ring->tail;
    if (!unread)
        return false;
    const bool aligned = (ring->head | ring->tail) % sizeof(uint64_t) == 0;
    const struct perf_event_header *header = at(ring, 0);
    if (!aligned || unread > ring->size || header->size < DECODE_MIN_RECORD ||
        header->size > unread || header->size % sizeof(uint64_t)) {
        advance(ring, ring->head);
        return false;
    }
    *time = *(const uint64_t *)at(ring, decode_time_offset(header));
    return true;
}

const struct perf_event_header *ring_peek(const struct ring *ring, void *scratch)
{
    const struct perf_event_header *header = at(ring, 0);
    const size_t before_end = ring->size - (ring->tail & (ring->size - 1));
    if (header->size <= before_end)
        return header;
    memcpy(scratch, header, before_end);
    memcpy((uint8_t *)scratch + before_end, ring->data, header->size - before_end);
    return scratch;
}

void ring_consume(struct ring *ring)
{
    const struct perf_event_header *header = at(ring, 0);
    advance(ring, ring->tail + header->size);
}
