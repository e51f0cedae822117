/* The planner's step that makes the leading samples precise, where that costs nothing else. */
#pragma once

#include "events/planner/revision.h"

bool precision_choose(const struct planner *planner);
