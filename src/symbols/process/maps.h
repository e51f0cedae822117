/* The text of /proc/PID/maps, and what its paths mean. */
#pragma once

#include "base/buffer.h"
#include "symbols/code.h"

enum mapping_kind {
    MAPPING_FILE,
    MAPPING_ANONYMOUS,
    MAPPING_HEAP,
    MAPPING_STACK,
    MAPPING_VDSO,
    MAPPING_SPECIAL, /* the kernel's other pages: [vsyscall], [vvar], [uprobes]... */
};

/* Reads the next well-formed line and moves past it; false at the end. The mapping's path is kept
 * in `path`. */
bool maps_next(const char **text, struct mapping *mapping, struct buffer *path);

enum mapping_kind mapping_kind_of(const char *path);
