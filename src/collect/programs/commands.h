/* Reads each process's command line or title while it lives, and tells the stream of it. */
#pragma once

#include "collect/programs/programs.h"

/* Reads those of new processes. Returns when to call it again, or 0. */
uint64_t commands_read_due(struct programs *programs, const struct tasks *tasks, uint64_t now);
/* Call it once the interval's threads are announced, and before their exits are. */
void commands_end_interval(struct tasks *tasks, uint64_t now);
