/* Bounded, read-only access to the memory of a process that keeps running. What comes back is
 * untrusted, and may have changed between two reads. Tests and fuzzers supply their own `read`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    REMOTE_MAX_READ = 1 << 20,      /* bytes in one read */
    REMOTE_READS_PER_STACK = 4096,  /* so that no structure in the target holds a walk for long */
    REMOTE_READS_TO_OPEN = 1 << 16, /* while a runtime is being opened */
};

struct remote_memory {
    /* Returns how many bytes it read, which are fewer than `size` where the mapping ends. */
    size_t (*read)(void *context, uint64_t address, void *out, size_t size);
    void *context;
    size_t reads_left; /* set anew before each stack; at 0, every read fails */
};

/* As much as is mapped, up to `size`. Returns how many bytes that is. */
static inline size_t remote_read_some(struct remote_memory *memory, uint64_t address, void *out,
                                      size_t size)
{
    if (!memory->reads_left || !address || address > INT64_MAX || size > REMOTE_MAX_READ)
        return 0;
    memory->reads_left--;
    return memory->read(memory->context, address, out, size);
}

/* All or nothing. Each read is a system call, so read a structure whole rather than by field. */
static inline bool remote_read(struct remote_memory *memory, uint64_t address, void *out,
                               size_t size)
{
    return !size || remote_read_some(memory, address, out, size) == size;
}

/* 0 if it cannot be read. */
static inline uint64_t remote_word(struct remote_memory *memory, uint64_t address)
{
    uint64_t word = 0;
    return remote_read(memory, address, &word, sizeof(word)) ? word : 0;
}
