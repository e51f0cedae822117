/* A diff's rows for the whole target: times, events and metrics. */
#pragma once

#include "model/compare/comparison.h"

struct diff_rows diff_times(const struct comparison *comparison);
struct diff_rows diff_events(const struct comparison *comparison);
struct diff_rows diff_metrics(const struct comparison *comparison);
