/* Builds one function's listing. It works on private copies of what it needs, and holds the
 * catalog's lock only to take them, so lookups go on meanwhile. */
#pragma once

#include "symbols/catalog.h"

enum {
    ANNOTATE_SIZE_LIMIT = 1 << 20 /* bytes of code; a longer function is cut */
};

struct listing *annotate_function(struct catalog *catalog, uint32_t id);
