/* The numbers of tracepoints. Where tracefs is not mounted, root reads them from a mount that is
 * attached to no folder, so nothing changes for anyone else. */
#pragma once

#include <stdint.h>

#include "events/machine.h"

/* `event` is such as "raw_syscalls/sys_enter". 0 if it does not exist, or may not be read. */
uint64_t tracefs_event_id(const struct machine *machine, const char *event);
