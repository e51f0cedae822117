/* Says where a plan falls short of what was asked. */
#pragma once

#include "events/planner/revision.h"

/* Notices name events and are keyed by their ids, so the revision must have been labelled. */
void plan_notices_add(const struct planner *planner);
