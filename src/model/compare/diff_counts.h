/* A diff's rows for the whole target: times, events and metrics. */
#pragma once

#include "model/compare/comparison.h"

struct diff_rows diff_times(const struct comparison *comparison);
struct diff_rows diff_events(const struct comparison *comparison);
struct diff_rows diff_metrics(const struct comparison *comparison);

/* Single rows. One of the events may be NULL. */
struct diff_row diff_event(const struct comparison *comparison, const struct snapshot_event *before,
                           const struct snapshot_event *after);
struct diff_row diff_thread_value(const struct comparison *comparison, enum thread_value value);
