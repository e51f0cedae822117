/* Opens an event set on one thread or CPU: the calls to perf_event_open. */
#pragma once

#include "collect/descriptors/event_sets.h"

/* How many descriptors it takes to cover one thread and all that it spawns. */
size_t event_set_inherited_cost(const struct event_sets *sets, const struct event_set *set);

/* These return 0 or -errno. */
int event_set_open_inherited(struct event_sets *sets, struct event_set *set, uint32_t thread,
                             pid_t tid, bool inherit);
int event_set_open_own(struct event_sets *sets, struct event_set *set, uint32_t thread, pid_t tid);
int event_set_open_cpu(struct event_sets *sets, struct event_set *set, struct perf_place place);
