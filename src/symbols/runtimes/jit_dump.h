/* The binary jitdump format, which LLVM's JITs and `node --perf-prof` write. A process announces
 * its file by mapping it as code. Names, moves and each function's first line are taken from it. */
#pragma once

#include <sys/types.h>

#include "symbols/runtimes/jit_map.h"

struct jit_source {
    size_t name_size;
    const char *file; /* NULL if there is none */
    uint32_t line;
};

bool jit_dump_is_named(const char *path);
/* Adds some of the complete records between `offset` and `size`, and returns where it stopped. */
off_t jit_dump_read(struct jit_map *map, int fd, off_t offset, off_t size);
/* A name in the map ends in its source, if the dump gave one. This takes the two apart. */
struct jit_source jit_dump_source(const char *name);
