/* The Firefox Profiler's processed format, gzipped: a track for each thread, waits as markers and
 * counters as graphs. It needs a summary with a timeline. */
#pragma once

#include "report/formats.h"

void firefox_write(const struct report *report);
/* Adds a line for each way in which the timeline is less than it seems. */
void firefox_caveats(struct buffer *out, const struct snapshot *summary);
