/* Puts newly counted events into groups. If everything fits the counters, each core PMU gets one
 * group. If not, events are joined into small groups, a {group} or a ratio at a time, for as long
 * as the result is seen to run. */
#pragma once

#include "events/planner/revision.h"

/* Keeps the previous revision's groups as they are. It cannot fail. */
bool grouping_place(const struct planner *planner);

/* Whether the hardware groups can run beside the pinned samplers: all at once, or each in turn. */
bool grouping_all_run(const struct planner *planner);
bool grouping_each_runs(const struct planner *planner);
