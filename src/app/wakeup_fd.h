/* How one thread wakes another's poll loop: an eventfd, readable from a ring until it is hushed. */
#pragma once

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/error.h"

static inline bool bell_open(int *bell, struct error *err)
{
    *bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return *bell >= 0 ||
           error_set(err, "raise ulimit -n", "cannot open a descriptor: %s", strerror(errno));
}

static inline void bell_ring(int bell)
{
    eventfd_write(bell, 1);
}

/* Returns whether it had been rung. */
static inline bool bell_hush(int bell)
{
    eventfd_t rings = 0;
    return eventfd_read(bell, &rings) == 0;
}
