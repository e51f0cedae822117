/* What ties a blocked thread to whoever can end its wait. Recordings store these numbers, so add
 * new ones at the end. */
#pragma once

enum link_kind {
    LINK_NONE,
    LINK_LOCK,   /* a mutex, rwlock or file lock; the other is its holder */
    LINK_FUTEX,  /* a condition, a semaphore, or a lock that does not record its holder */
    LINK_INPUT,  /* an empty pipe, or a connection that the thread did not make */
    LINK_OUTPUT, /* a full pipe or socket */
    LINK_REPLY,  /* a connection that the thread's process made to a server */
    LINK_FILE,
    LINK_WAKE,    /* the other woke it */
    LINK_TIMEOUT, /* a poll or select of no descriptors, which is a way to sleep */
};
