/* Finds the other programs that have perf events open. */
#pragma once

#include "base/buffer.h"

/* Adds the first few that this user may look at, newest first, as "perf (pid 12), agent (pid 7)".
 */
void proc_perf_users(struct buffer *out);
