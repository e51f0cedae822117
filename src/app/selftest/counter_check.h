/* Finds a dead counter: one that the kernel schedules, but that counts nothing, as happens in a
 * guest whose host holds it. This asks the kernel directly, since a plan would never put one event
 * on every counter, and may steer around a counter that it doubts. */
#pragma once

#include "app/selftest/outcome.h"
#include "events/capability_probe.h"
#include "kernel/kernel.h"

/* Fills the counters of the calling thread's type of core with copies of a generic event, and
 * requires that they agree. */
struct check_outcome counter_check(const struct kernel *kernel, const struct capabilities *caps,
                                   const char *event);
