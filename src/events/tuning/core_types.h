/* Completes the metrics' inputs on a hybrid CPU. It adds a clock for each core type, by which
 * multiplexed counts are scaled, and keeps each core type's metrics to that type's part of their
 * events. None of this takes a hardware counter. */
#pragma once

#include "events/planner/revision.h"

bool core_types_bind(const struct planner *planner);
