/* Source and disassembly of a function that a recording names. The recording is not trusted: only
 * a binary with its build-id is read, and only source that the binary's owner may read. */
#pragma once

#include "base/measure/listing.h"
#include "symbols/code.h"
#include "symbols/recorded_origin.h"

/* `recorded_s` is when the run ended, in seconds since 1970. Any thread may call this; it can take
 * seconds. Never NULL: a listing with no lines has a note that says why. */
struct listing *recorded_listing(const struct code_function *function,
                                 const struct recorded_origin *origin, int64_t recorded_s);
