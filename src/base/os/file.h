/* Bounded reads of small files, such as those in /proc and /sys, and whole writes. Each returns
 * false with errno set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"

/* Replaces `out` with the file's contents. Past `limit` bytes it fails with EFBIG. */
bool file_read(struct buffer *out, size_t limit, const char *path, ...) PRINTF_LIKE(3, 4);
/* The start of the file, in one read, as a string without its final newline. */
bool file_read_start(char *out, size_t size, const char *path, ...) PRINTF_LIKE(3, 4);
bool file_read_number(long long *out, const char *path, ...) PRINTF_LIKE(2, 3);

bool file_write_all(int fd, const void *bytes, size_t size);
/* Closes *fd unless it is -1, sets it to -1, and keeps errno. */
void file_close(int *fd);
