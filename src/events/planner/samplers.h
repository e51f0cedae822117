/* Chooses what is sampled, and how often, within the counters and a bound on the slowdown. */
#pragma once

#include "events/planner/revision.h"

/* Adds the samplers that must be there: the leading one, data, and columns that were turned on. */
bool samplers_choose(const struct planner *planner);
/* Once the groups are placed, spends the counters that are left on further columns. */
bool samplers_fill(const struct planner *planner);
