/* ELF images that exist only in a process's memory. The caller releases what these return, which
 * is empty on failure. */
#pragma once

#include "symbols/code.h"
#include "symbols/files/file_range.h"

struct file_range memory_image_vdso(pid_t pid, const struct mapping *mapping);

/* For a file that cannot be opened, such as a deleted library without privilege: its loaded parts
 * still hold the exports, the build-id and the unwind tables. */
struct file_range memory_image_rebuild(pid_t pid, const struct mapping *mapping);
