/* How one thread wakes another's poll loop: an eventfd, readable until it is cleared. */
#pragma once

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/error.h"

static inline bool wakeup_fd_open(int *wakeup_fd, struct error *err)
{
    *wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return *wakeup_fd >= 0 ||
           error_set(err, "raise ulimit -n", "cannot open a descriptor: %s", strerror(errno));
}

static inline void wakeup_fd_signal(int wakeup_fd)
{
    eventfd_write(wakeup_fd, 1);
}

/* Returns whether it had been signalled. */
static inline bool wakeup_fd_clear(int wakeup_fd)
{
    eventfd_t count = 0;
    return eventfd_read(wakeup_fd, &count) == 0;
}
