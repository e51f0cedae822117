/* Small files in /proc and /sys that are read again and again. Opening and closing one costs twice
 * as much as reading it, so a thread may keep the latest few open. That changes no result: a file
 * whose task or cgroup is gone fails to read, and is then opened anew by its path.
 *
 * It does not suit a file that binds to an address space as it is opened, such as `maps`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"

/* Between these two, the calling thread keeps files open: at most a 64th of the limit on
 * descriptors, and at most 64. */
void kept_files_begin(void);
void kept_files_end(void);
/* Closes the files that were not read since the last call, such as those of tasks that are gone. */
void kept_files_close_unused(void);

/* As file_read_start. */
bool kept_file_read(char *out, size_t size, const char *path, ...) PRINTF_LIKE(3, 4);
