/* The holder of a lock, from what glibc keeps beside the futex word that a thread waits on. Other
 * C libraries and most languages keep nothing there. */
#pragma once

#include "collect/links/blocked_call.h"

struct lock_owner {
    pid_t tid;        /* 0 if the memory is not that of a held mutex or write-locked rwlock */
    uint64_t address; /* of the lock; else of the futex word */
};

struct lock_owner lock_owner_read(pid_t pid, pid_t tid, const struct blocked_call *call);
