/* The source of a function that an interpreter runs. Its samples have lines for addresses. */
#pragma once

#include "base/measure/listing.h"
#include "symbols/code.h"
#include "symbols/files/target_fs.h"

/* `started` is when its process began, in seconds since 1970, or 0. The path comes from the target,
 * so the file is read only under its root and only if its user may read it. */
void script_listing_fill(struct listing *listing, const struct code_function *function,
                         const struct target_fs *fs, int64_t started);
