/* Why a thread blocked. Recordings and reports hold the names, so the numbers are free to change.
 * collect/waits/wait_classifier.h decides which reason a wait gets. */
#pragma once

enum wait_reason {
    REASON_NONE,    /* not a wait */
    REASON_UNKNOWN, /* the sample that would have told was lost */
    REASON_OTHER,
    REASON_FUTEX,
    REASON_SLEEP,
    REASON_PIPE,
    REASON_SOCKET,
    REASON_POLL,
    REASON_EVENT, /* a timerfd, an eventfd or inotify */
    REASON_DISK,
    REASON_CHILD,
    REASON_TERMINAL,
    REASON_SIGNAL,
    REASON_STOPPED,
    REASON_FILE_LOCK,
    REASON_KERNEL_LOCK,
    REASON_IDLE,
    REASON_COUNT,
};

/* "futex", "file lock" and so on. Empty for REASON_NONE. */
const char *wait_reason_name(enum wait_reason reason);

/* REASON_OTHER for a name that this version does not know. */
enum wait_reason wait_reason_named(const char *name);
