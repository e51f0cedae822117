#include "target/proc_machine.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/cpuset.h"
#include "base/os/file.h"
#include "base/os/kept_file.h"
#include "base/text/text.h"

enum {
    CPU_LINES_SIZE = 128 * CPUSET_LIMIT, /* they come first in the file */
    CGROUP_DEPTH_MOST = 16,
    STATUS_LIMIT = 1 << 20,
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

/* The mount of version 1 that has the option, which takes it away from the unified hierarchy, or
 * else that one. Empty if there is neither. */
static void find_hierarchy(char *out, size_t size, const char *option)
{
    out[0] = '\0';
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return;
    struct mntent mount;
    char strings[2 * PATH_MAX];
    while (getmntent_r(mounts, &mount, strings, sizeof(strings))) {
        const bool owns = strcmp(mount.mnt_type, "cgroup") == 0 && hasmntopt(&mount, option);
        if (owns || (!out[0] && strcmp(mount.mnt_type, "cgroup2") == 0))
            text_copy(out, size, mount.mnt_dir);
        if (owns)
            break;
    }
    endmntent(mounts);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct cgroup_search {
    char *endings[2]; /* "/NAME" and "/NAME.service" */
    VEC(char *) found;
};

static void search_below(struct cgroup_search *search, const char *folder, unsigned depth)
{
    DIR *listing = depth < CGROUP_DEPTH_MOST ? opendir(folder) : NULL;
    for (const struct dirent *entry;
         listing && search->found.count < 2 && (entry = readdir(listing));) {
        if (entry->d_type != DT_DIR || entry->d_name[0] == '.')
            continue;
        char *path = xasprintf("%s/%s", folder, entry->d_name);
        if (text_ends_with(path, search->endings[0]) || text_ends_with(path, search->endings[1])) {
            vec_push(&search->found, path);
        } else {
            search_below(search, path, depth + 1);
            free(path);
        }
    }
    if (listing)
        closedir(listing);
}

char *proc_find_cgroup(const char *hierarchy, const char *name, struct error *err)
{
    static const char *const usual[][2] = {
        {"", ""}, {"system.slice/", ""}, {"system.slice/", ".service"}};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        char *path = xasprintf("%s/%s%s%s", hierarchy, usual[i][0], name, usual[i][1]);
        if (is_folder(path))
            return path;
        free(path);
    }
    struct cgroup_search search = {
        .endings = {xasprintf("/%s", name), xasprintf("/%s.service", name)}};
    search_below(&search, hierarchy, 0);
    char *path = search.found.count == 1 ? xstrdup(search.found.items[0]) : NULL;
    const size_t skipped = strlen(hierarchy) + 1;
    if (search.found.count > 1)
        error_set(err, "give its whole path", "'%s' names more than one cgroup, such as %s and %s",
                  name, search.found.items[0] + skipped, search.found.items[1] + skipped);
    else if (!path)
        error_set(err, "/proc/PID/cgroup names the cgroup of a process",
                  "cannot open cgroup '%s' under %s: %s", name, hierarchy, strerror(ENOENT));
    vec_each (found, &search.found)
        free(*found);
    vec_free(&search.found);
    free(search.endings[0]);
    free(search.endings[1]);
    return path;
}

/* With cgroups of version 1, systemd puts its units in its own hierarchy but not in perf's. */
static void explain_unfilled(const char *hierarchy, const char *name, struct error *err)
{
    char own[PATH_MAX];
    find_hierarchy(own, sizeof(own), "name=systemd");
    char *path = own[0] && strcmp(own, hierarchy) != 0
                     ? proc_find_cgroup(own, name, &(struct error){0})
                     : NULL;
    if (!path)
        return;
    error_set(err, NULL, "cgroup '%s' is not in %s, the version 1 hierarchy that perf events use",
              name, hierarchy);
    error_remedy(err, "name its processes instead: -p $(paste -sd, '%s/cgroup.procs')", path);
    free(path);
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
    char hierarchy[PATH_MAX];
    find_hierarchy(hierarchy, sizeof(hierarchy), "perf_event");
    if (!hierarchy[0]) {
        error_set(err, "mount one: mount -t cgroup2 none /sys/fs/cgroup",
                  "no cgroup file system is mounted");
        return -1;
    }
    int fd = name[0] == '/' ? open_if_cgroup(name) : -1;
    if (fd >= 0)
        return fd;
    char *path = proc_find_cgroup(hierarchy, name, err);
    if (!path)
        explain_unfilled(hierarchy, name, err);
    else if ((fd = open_if_cgroup(path)) < 0)
        error_set(err, "/proc/PID/cgroup names the cgroup of a process",
                  "cannot open cgroup '%s' under %s: %s", name, hierarchy, strerror(errno));
    free(path);
    return fd;
}

bool proc_check_namespace(struct error *err)
{
    /* The line has one id for each namespace from that of /proc down to the reader's. Its place in
     * the file depends on the number of groups. */
    static const char label[] = "\nNSpid:\t";
    struct buffer status = {0};
    const bool visible = file_read(&status, STATUS_LIMIT, "/proc/self/status");
    const char *ids = visible ? strstr(buffer_text(&status), label) : NULL;
    const bool nested = ids && ids[strlen(label) + strcspn(ids + strlen(label), "\t\n")] == '\t';
    buffer_free(&status);
    if (visible && !nested)
        return true;
    return error_set(err, "mount one for perftop: unshare --mount-proc perftop ...", "%s",
                     visible || access("/proc/stat", F_OK) == 0
                         ? "/proc belongs to another PID namespace, and shows other processes"
                         : "/proc is not mounted");
}
