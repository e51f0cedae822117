/* The descriptors that a thread in poll, select or epoll_wait wants to read. */
#pragma once

#include <stddef.h>

#include "collect/links/blocked_call.h"

enum {
    POLLED_MOST = 16
};

struct polled {
    int fds[POLLED_MOST];
    size_t count;
    bool crowded; /* there are too many for one to explain the wait, and none is listed */
};

struct polled polled_read(pid_t tid, const struct blocked_call *call);
