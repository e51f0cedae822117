/* The bytes of a file, held without a descriptor. The file is mapped, which keeps it readable
 * after it is deleted or its container is gone, but only the kernel ever touches the mapping: a
 * truncated file gives a failed read and no SIGBUS, and no page stays resident. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct backing;

/* A range of held bytes. A zeroed one is empty. Any thread may read, retain and release. */
struct extent {
    struct backing *backing;
    uint64_t offset;
    uint64_t size;
};

/* These three return a reference for extent_release. */
struct extent extent_of_file(int fd); /* empty on failure; the caller keeps the descriptor */
struct extent extent_of_memory(void *bytes, size_t size); /* takes over malloc's bytes */
struct extent extent_retain(struct extent extent);
void extent_release(struct extent *extent);

/* Borrowed from `whole`. Empty unless it lies within. */
struct extent extent_part(struct extent whole, uint64_t offset, uint64_t size);
struct extent extent_from(struct extent whole, uint64_t offset);

bool extent_read(struct extent extent, uint64_t offset, void *out, size_t size);
/* All of it and a NUL, for the caller to free. NULL if empty, unreadable or past `limit`. */
void *extent_load(struct extent extent, size_t limit);
/* The string at `offset`, for the caller to free. NULL if it is empty or has no end. */
char *extent_string(struct extent extent, uint64_t offset);
/* Where a file is mapped in perftop itself, to find it in /proc/self/maps. */
uint64_t extent_address(struct extent extent);
