/* The binary jitdump format, which LLVM's JITs and `node --perf-prof` write. A process announces
 * its file by mapping it as code. Only the names are taken from it. */
#pragma once

#include <sys/types.h>

#include "symbols/runtimes/jit_map.h"

bool jit_dump_is_named(const char *path);
/* Adds some of the complete records between `offset` and `size`, and returns where it stopped. */
off_t jit_dump_read(struct jit_map *map, int fd, off_t offset, off_t size);
