/* Input: a sample layout, a register mask and a starting offset, then the bytes of a ring. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"
#include "kernel/decode.h"
#include "kernel/ring.h"

enum {
    RING_SIZE = 4096
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t touch(const struct kernel_record *record)
{
    const struct kernel_sample *sample = &record->sample;
    if (record->type == KERNEL_COMM)
        return strlen(record->comm.name);
    if (record->type == KERNEL_MMAP)
        return strlen(record->mmap.path) +
               hash_bytes(record->mmap.build_id, record->mmap.build_id_size);
    if (record->type != KERNEL_SAMPLE)
        return 0;
    const size_t registers = (size_t)__builtin_popcountll(sample->register_mask);
    return hash_bytes(sample->chain, sample->chain_length * sizeof(uint64_t)) +
           hash_bytes(sample->registers, registers * sizeof(uint64_t)) +
           hash_bytes(sample->stack, sample->stack_size) +
           strlen(decode_data_source(sample->data_source));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t settings[3];
    if (size < sizeof(settings) || size > sizeof(settings) + RING_SIZE)
        return 0;
    memcpy(settings, data, sizeof(settings));
    const struct perf_event_attr attr = {.sample_type = settings[0],
                                         .sample_regs_user = settings[1]};
    struct perf_event_mmap_page control = {.data_tail = settings[2] * sizeof(uint64_t)};
    uint8_t *bytes = xcalloc(1, RING_SIZE);
    control.data_head = control.data_tail;
    for (size_t i = sizeof(settings); i < size; i++)
        bytes[control.data_head++ % RING_SIZE] = data[i];

    struct ring ring;
    void *scratch = xcalloc(1, RING_MAX_RECORD);
    ring_init(&ring, &control, bytes, RING_SIZE);
    ring_refresh(&ring);
    uint64_t seen = 0;
    for (uint64_t time; ring_next_time(&ring, &time); ring_consume(&ring)) {
        /* A copy of its exact size, so that a read past the record is caught. */
        const struct perf_event_header *in_ring = ring_peek(&ring, scratch);
        struct perf_event_header *header = xmemdup(in_ring, in_ring->size);
        struct kernel_record record;
        if (decode_record(header, &attr, &record))
            seen += touch(&record) + decode_source(header);
        free(header);
    }
    __asm__ volatile("" : : "r"(seen));
    if (control.data_tail != control.data_head)
        abort();
    free(scratch);
    free(bytes);
    return 0;
}
