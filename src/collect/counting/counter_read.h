/* Reads the counters on threads. An idle thread costs one read: its clock shows that nothing else
 * can have moved. */
#pragma once

#include "collect/descriptors/event_sets.h"
#include "collect/tasks/tasks.h"

/* `all` reads even the inherited counters of idle threads, to take a baseline. */
void counters_read(const struct event_sets *sets, struct tasks *tasks, bool all);
/* Brings a reading up to date, without the threads that it found idle. What those have done since
 * counts in the next interval. */
void counters_read_active(const struct event_sets *sets, struct tasks *tasks);

/* Marks which threads are counted and which ran. Call it again after any drain, since a FORK can
 * show that an inherited count was not its owner's alone. */
void counters_mark_threads(const struct event_sets *sets, struct tasks *tasks);
