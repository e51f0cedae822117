#include "target/proc_machine.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/cpuset.h"
#include "base/os/file.h"
#include "base/os/kept_file.h"
#include "base/text/text.h"

enum {
    CPU_LINES_SIZE = 128 * CPUSET_LIMIT /* they come first in the file */
};

enum cpu_field {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IO_WAIT,
    IRQ,
    SOFT_IRQ,
    STEAL,
    CPU_FIELDS
};

bool proc_cpu_times(const char *root, struct cpu_times *out)
{
    static const char label[] = "\ncpu";
    out->cpus.count = 0;
    char *text = xreallocarray(NULL, CPU_LINES_SIZE, 1);
    const bool read = kept_file_read(text, CPU_LINES_SIZE, "%s/proc/stat", root);
    const uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    for (char *at = text; read && (at = strstr(at, label));) {
        at += strlen(label);
        if (!isdigit((unsigned char)*at))
            continue;
        const int cpu = (int)strtol(at, &at, 10);
        uint64_t ns[CPU_FIELDS];
        for (int field = 0; field < CPU_FIELDS; field++)
            ns[field] = strtoull(at, &at, 10) * tick_ns;
        vec_push(&out->cpus, (struct cpu_time){.cpu = cpu,
                                               .user_ns = ns[USER] + ns[NICE],
                                               .system_ns = ns[SYSTEM] + ns[IRQ] + ns[SOFT_IRQ],
                                               .idle_ns = ns[IDLE] + ns[IO_WAIT] + ns[STEAL]});
    }
    free(text);
    return read;
}

/* A version 1 hierarchy with the controller takes it away from the unified one. */
static void find_hierarchy(char *out, size_t size)
{
    out[0] = '\0';
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return;
    struct mntent mount;
    char strings[2 * PATH_MAX];
    while (getmntent_r(mounts, &mount, strings, sizeof(strings))) {
        const bool owns = strcmp(mount.mnt_type, "cgroup") == 0 && hasmntopt(&mount, "perf_event");
        if (owns || (!out[0] && strcmp(mount.mnt_type, "cgroup2") == 0))
            text_copy(out, size, mount.mnt_dir);
        if (owns)
            break;
    }
    endmntent(mounts);
}

static int open_if_cgroup(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct statfs system;
    if (fd >= 0 && (fstatfs(fd, &system) != 0 || (system.f_type != CGROUP2_SUPER_MAGIC &&
                                                  system.f_type != CGROUP_SUPER_MAGIC))) {
        file_close(&fd);
        errno = ENOENT;
    }
    return fd;
}

int proc_open_cgroup(const char *name, struct error *err)
{
    static const char *const parents[] = {"", "system.slice/"};
    char hierarchy[PATH_MAX];
    find_hierarchy(hierarchy, sizeof(hierarchy));
    if (!hierarchy[0]) {
        error_set(err, "mount one: mount -t cgroup2 none /sys/fs/cgroup",
                  "no cgroup file system is mounted");
        return -1;
    }
    int fd = name[0] == '/' ? open_if_cgroup(name) : -1;
    for (size_t i = 0; fd < 0 && i < COUNT_OF(parents); i++) {
        char *path = xasprintf("%s/%s%s", hierarchy, parents[i], name);
        fd = open_if_cgroup(path);
        free(path);
    }
    if (fd < 0)
        error_set(err, "/proc/PID/cgroup names the cgroup of a process",
                  "cannot open cgroup '%s' under %s: %s", name, hierarchy, strerror(errno));
    return fd;
}
