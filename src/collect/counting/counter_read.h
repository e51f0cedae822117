/* Reads the counters on threads. An idle thread costs one read: its clock shows that nothing else
 * can have moved. */
#pragma once

#include "collect/tasks/target_state.h"

void harvest_threads(struct watch *watch);

/* Marks which threads are counted and which ran. Call it again after any drain, since a FORK can
 * show that a family's count was not its owner's alone. */
void harvest_classify(struct watch *watch);
