#include "base/measure/wait_reason.h"

#include <string.h>

static const char *const names[REASON_COUNT] = {
    [REASON_NONE] = "",
    [REASON_UNKNOWN] = "unknown",
    [REASON_OTHER] = "other",
    [REASON_FUTEX] = "futex",
    [REASON_SLEEP] = "sleep",
    [REASON_PIPE] = "pipe",
    [REASON_SOCKET] = "socket",
    [REASON_POLL] = "poll",
    [REASON_EVENT] = "event",
    [REASON_DISK] = "disk",
    [REASON_CHILD] = "child",
    [REASON_TERMINAL] = "terminal",
    [REASON_SIGNAL] = "signal",
    [REASON_STOPPED] = "stopped",
    [REASON_FILE_LOCK] = "file lock",
    [REASON_KERNEL_LOCK] = "kernel lock",
    [REASON_IDLE] = "idle",
};

const char *wait_reason_name(enum wait_reason reason)
{
    return names[reason];
}

enum wait_reason wait_reason_named(const char *name)
{
    for (enum wait_reason reason = REASON_NONE; reason < REASON_COUNT; reason++)
        if (strcmp(name, names[reason]) == 0)
            return reason;
    return REASON_OTHER;
}
