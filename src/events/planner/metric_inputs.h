/* Decides which metrics are declared, and binds each name in their formulas to an event. */
#pragma once

#include "events/planner/revision.h"

/* Fills the revision with its metrics and the events to count: listed, or needed by a formula. */
bool metric_inputs_bind(const struct planner *planner);
