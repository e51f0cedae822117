/* Builds one function's listing. It works on private copies of what it needs, and holds the
 * registry's lock only to take them, so lookups go on meanwhile. */
#pragma once

#include "symbols/registry.h"

enum {
    ANNOTATE_SIZE_LIMIT = 1 << 20 /* bytes of code; a longer function is cut */
};

struct listing *annotate_function(struct registry *registry, uint32_t id);
