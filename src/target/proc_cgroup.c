#include "target/proc_cgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/kept_file.h"
#include "base/text/text.h"

enum {
    TEXT_SIZE = 4096,
    MOUNTS_LIMIT = 16 << 20,
};

static bool lists_cpu(const char *names)
{
    char *padded = xasprintf(",%s,", names);
    const bool found = strstr(padded, ",cpu,");
    free(padded);
    return found;
}

/* Lines read "4:cpu,cpuacct:/path", or "0::/path" for version 2. The caller frees the path. */
static char *path_in_hierarchy(const char *membership, bool unified)
{
    char *copy = xstrdup(membership);
    char *path = NULL;
    for (char *rest = copy, *line; !path && (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && (unified ? !*controllers : lists_cpu(controllers)))
            path = xstrdup(line);
    }
    free(copy);
    return path;
}

/* A container sees only part of a hierarchy, which starts at its mount's own root. Returns the size
 * of the mount point's name. */
static size_t find_folder(struct buffer *out, const char *mounts, const char *root,
                          const char *membership, bool unified)
{
    char *path = path_in_hierarchy(membership, unified);
    char *copy = xstrdup(mounts);
    size_t mount_size = 0;
    buffer_truncate(out, 0);
    for (char *rest = copy, *line; path && !out->size && (line = strsep(&rest, "\n"));) {
        char top[256];
        char point[256];
        char options[256];
        const char *type = strstr(line, unified ? " - cgroup2 " : " - cgroup ");
        if (!type || sscanf(line, "%*s %*s %*s %255s %255s", top, point) != 2 ||
            sscanf(type, " - %*s %*s %255s", options) != 1 || (!unified && !lists_cpu(options)))
            continue;
        const size_t skipped = strcmp(top, "/") == 0 ? 0 : strlen(top);
        if (!text_starts_with(path, top) || !strchr("/", path[skipped]))
            continue;
        buffer_printf(out, "%s%s", root, point);
        mount_size = out->size;
        buffer_add_text(out, strcmp(path + skipped, "/") == 0 ? "" : path + skipped);
    }
    free(copy);
    free(path);
    return mount_size;
}

bool proc_cgroup_follow(struct cgroup_place *place, const char *root, pid_t pid)
{
    char membership[TEXT_SIZE];
    char sizes[2];
    /* An exiting process is shown in the root of every version 1 hierarchy. */
    if (!kept_file_read(membership, sizeof(membership), "%s/proc/%d/cgroup", root, pid) ||
        strcmp(membership, buffer_text(&place->membership)) == 0 ||
        !file_read_start(sizes, sizeof(sizes), "%s/proc/%d/statm", root, pid) || sizes[0] == '0')
        return false;
    buffer_truncate(&place->membership, 0);
    buffer_add_text(&place->membership, membership);
    struct buffer mounts = {0};
    file_read(&mounts, MOUNTS_LIMIT, "%s/proc/self/mountinfo", root);
    const char *text = buffer_text(&mounts);
    find_folder(&place->unified, text, root, membership, true);
    place->cpu_mount_size = find_folder(&place->cpu, text, root, membership, false);
    if (!place->cpu.size)
        place->cpu_mount_size = find_folder(&place->cpu, text, root, membership, true);
    buffer_free(&mounts);
    return true;
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

static double quota_of(const char *folder, bool unified)
{
    char text[64];
    char *rest = NULL;
    kept_file_read(text, sizeof(text), "%s/%s", folder, unified ? "cpu.max" : "cpu.cfs_quota_us");
    const long long quota = strtoll(text, &rest, 10);
    long long period = strtoll(rest, NULL, 10);
    if (!unified && quota > 0)
        file_read_number(&period, "%s/cpu.cfs_period_us", folder);
    return quota > 0 && period > 0 ? (double)quota / (double)period : 0;
}

struct cgroup_limits proc_cgroup_limits(const struct cgroup_place *place)
{
    struct cgroup_limits limits = {0};
    char text[TEXT_SIZE];
    char *folder = xstrdup(buffer_text(&place->cpu));
    const bool unified = strcmp(folder, buffer_text(&place->unified)) == 0;
    while (*folder && strlen(folder) >= place->cpu_mount_size) {
        const double quota = quota_of(folder, unified);
        if (quota > 0 && (limits.quota_cpus == 0 || quota <= limits.quota_cpus) &&
            kept_file_read(text, sizeof(text), "%s/cpu.stat", folder)) {
            limits.quota_cpus = quota;
            limits.throttled_ns = number_after(text, "\nthrottled_usec ") * NS_PER_US +
                                  number_after(text, "\nthrottled_time ");
        }
        char *slash = strrchr(folder, '/');
        *(slash ? slash : folder) = '\0';
    }
    free(folder);
    if (place->unified.size &&
        kept_file_read(text, sizeof(text), "%s/memory.pressure", place->unified.bytes))
        limits.memory_stall_ns = number_after(text, "total=") * NS_PER_US;
    return limits;
}

void proc_cgroup_free(struct cgroup_place *place)
{
    buffer_free(&place->membership);
    buffer_free(&place->cpu);
    buffer_free(&place->unified);
}
