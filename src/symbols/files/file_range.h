/* The bytes of a file, held without a descriptor. The file is mapped, which keeps it readable
 * after it is deleted or its container is gone, but only the kernel ever touches the mapping: a
 * truncated file gives a failed read and no SIGBUS, and no page stays resident. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct file_backing;

/* A range of held bytes. A zeroed one is empty. Any thread may read, retain and release. */
struct file_range {
    struct file_backing *backing;
    uint64_t offset;
    uint64_t size;
};

/* These three return a reference for file_range_release. */
struct file_range
file_range_of_file(int fd); /* empty on failure; the caller keeps the descriptor */
struct file_range file_range_of_memory(void *bytes, size_t size); /* takes over malloc's bytes */
struct file_range file_range_retain(struct file_range range);
void file_range_release(struct file_range *range);

/* Borrowed from `whole`. Empty unless it lies within. */
struct file_range file_range_part(struct file_range whole, uint64_t offset, uint64_t size);
struct file_range file_range_from(struct file_range whole, uint64_t offset);

bool file_range_read(struct file_range range, uint64_t offset, void *out, size_t size);
/* All of it and a NUL, for the caller to free. NULL if empty, unreadable or past `limit`. */
void *file_range_load(struct file_range range, size_t limit);
/* The string at `offset`, for the caller to free. NULL if it is empty or has no end. */
char *file_range_string(struct file_range range, uint64_t offset);
/* Where a file is mapped in perftop itself, to find it in /proc/self/maps. */
uint64_t file_range_address(struct file_range range);
