/* Finds the child that the target waits for. Each look starts at a process that the user named,
 * and follows it to its newest child for as long as /proc shows it waiting for one. If the last
 * is asleep, its program is charged with the time since the look before. */
#pragma once

#include "collect/programs/programs.h"

/* Looks if that is due. Returns when to call it again, or 0. */
uint64_t child_waits_look(struct programs *programs, const struct tasks *tasks, uint64_t now);
