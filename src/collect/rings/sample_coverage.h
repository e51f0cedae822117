/* Whether an interval's leading samples stand for all of it. A new thread's sampler starts with a
 * whole period to go, so the last part of every thread is never sampled. */
#pragma once

#include "collect/coverage_notices.h"
#include "collect/emit_plan.h"
#include "collect/rings/ring_dispatch.h"

/* Whether the samples can split the CPU time into user and kernel. */
bool samples_split_time(const struct emitted_plan *emitted, const struct dispatcher *dispatcher);

/* Sets only what concerns samples. Call it once the interval's totals are set. */
struct thread_coverage sample_coverage(const struct emitted_plan *emitted,
                                       const struct ring_activity *activity,
                                       struct mode_split time);

/* A column's period is longer, so it can miss threads that the leading samples see. Its notice has
 * the key "short-threads ID", and leaves functions without counts of that event. */
void notice_short_column(const struct dispatcher *dispatcher, const struct event *event,
                         double count);
