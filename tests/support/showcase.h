/* A scripted run on a machine with hardware counters, with something in every view:
 *
 *   parser   100% of a CPU, IPC 2.00   75% parse_row, 25% a C++ method with a long name
 *   writer    50% of a CPU, IPC 0.50   in the kernel under write; else blocked in take_lock
 *   a thread with wide characters and an escape sequence in its name, which sleeps
 *
 * Cache events are multiplexed at 50%, and branch events at too little to trust. */
#pragma once

#include "stream.h"

#define SHOWCASE_ODD_NAME "漢字\033[31m\xe2\x82"

struct showcase;

/* With `everything`, call graphs, waits, data and the top-down metrics are on too. */
struct showcase *showcase_create(bool everything);
void showcase_destroy(struct showcase *showcase);

struct stream *showcase_stream(struct showcase *showcase);
/* One second, in which the writer takes `writer_load` of a CPU. The showcase keeps the snapshot. */
const struct snapshot *showcase_tick(struct showcase *showcase, double writer_load);
