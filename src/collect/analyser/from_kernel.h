/* The kernel's records in the forms that the symbolizer takes. The results point into the record.
 */
#pragma once

#include <string.h>

#include "kernel/decode.h"
#include "symbols/symbolizer.h"

/* `copy_first` is as in struct stack_capture. The thread and the time are left for the caller. */
static inline struct stack_capture capture_from_kernel(const struct kernel_record *record,
                                                       bool copy_first)
{
    const struct kernel_sample *sample = &record->sample;
    return (struct stack_capture){.pid = record->pid,
                                  .ip = sample->ip,
                                  .in_kernel = sample->in_kernel,
                                  .chain = sample->chain,
                                  .chain_length = sample->chain_length,
                                  .copy_first = copy_first,
                                  .registers = sample->registers,
                                  .register_mask = sample->register_mask,
                                  .abi_32 = sample->abi_32,
                                  .memory = sample->stack,
                                  .memory_size = sample->stack_size};
}

static inline struct mapping mapping_from_kernel(const struct kernel_mmap *mmap, uint64_t unix_ns)
{
    struct mapping mapping = {.start = mmap->start,
                              .size = mmap->size,
                              .offset = mmap->offset,
                              .path = mmap->path,
                              .executable = mmap->executable,
                              .device_major = mmap->device_major,
                              .device_minor = mmap->device_minor,
                              .inode = mmap->inode,
                              .inode_generation = mmap->inode_generation,
                              .build_id_size = mmap->build_id_size,
                              .unix_ns = unix_ns};
    if (mmap->build_id_size)
        memcpy(mapping.build_id, mmap->build_id, mmap->build_id_size);
    return mapping;
}
