#include "kernel/tracefs.h"

#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/file.h"

/* A descriptor of its root, or -1. The C library has wrappers only from glibc 2.36 on. */
static int mount_detached(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    const bool created =
        context >= 0 && syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
    const int root =
        created ? (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY) : -1;
    file_close(&context);
    return root;
}

uint64_t tracefs_event_id(const struct machine *machine, const char *event)
{
    const char *prefix = machine_root(machine);
    long long id = 0;
    if (file_read_number(&id, "%s/sys/kernel/tracing/events/%s/id", prefix, event))
        return (uint64_t)id;
    int root = mount_detached();
    const bool found =
        root >= 0 && file_read_number(&id, "%s/proc/self/fd/%d/events/%s/id", prefix, root, event);
    file_close(&root);
    return found ? (uint64_t)id : 0;
}
