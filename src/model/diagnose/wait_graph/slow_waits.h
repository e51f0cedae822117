/* Stalls: waits that were far longer than is usual at their place or for their thread, and that
 * held the thread up. A long wait for work is no stall. */
#pragma once

#include "base/vec.h"
#include "model/query/stacks.h"

struct slow_waits {
    VEC(struct slow_wait) all; /* oldest first; the caller frees it */
};

/* The latest stalls since the start, or since the last zeroing. */
struct slow_waits slow_waits_of(const struct snapshot *snapshot);
bool slow_wait_is_at_lock_or_disk(const struct slow_wait *wait);
