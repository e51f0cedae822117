/* Puts newly counted events into groups. If everything fits the counters, each core PMU gets one
 * group. If not, events are joined into small groups, a {group} or a ratio at a time, for as long
 * as the result is seen to run. An event that its sampler counts needs no group. */
#pragma once

#include "events/planner/revision.h"

/* Keeps the previous revision's groups where it can. Call it again whenever the samplers change.
 * It cannot fail. */
bool grouping_place(const struct planner *planner);

/* Whether each hardware group can run in its turn beside the pinned samplers. */
bool grouping_each_runs(const struct planner *planner);
/* Whether they fail to when they are not pinned, and so come after other programs' events. */
bool grouping_is_crowded_out(const struct planner *planner);
