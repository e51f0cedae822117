#include "target/proc_perf_users.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "target/proc.h"

enum {
    MOST_NAMED = 3,
    LINKS_IN_A_PROCESS = 256, /* these two keep the search to some tens of milliseconds */
    LINKS_IN_ALL = 20000,
};

static bool has_perf_event(pid_t pid, size_t *links)
{
    static const char wanted[] = "anon_inode:[perf_event]";
    char path[sizeof("/proc/-2147483648/fd")];
    snprintf(path, sizeof(path), "/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool found = false;
    const size_t last = *links + LINKS_IN_A_PROCESS;
    for (const struct dirent *entry; !found && *links < last && (entry = readdir(folder));) {
        char link[sizeof(wanted)] = "";
        found = readlinkat(dirfd(folder), entry->d_name, link, sizeof(link) - 1) > 0 &&
                strcmp(link, wanted) == 0;
        ++*links;
    }
    closedir(folder);
    return found;
}

void proc_perf_users(struct buffer *out)
{
    struct pid_list all = {0};
    proc_processes(&all);
    size_t links = 0;
    size_t named = 0;
    for (size_t i = all.ids.count; i-- > 0 && named < MOST_NAMED && links < LINKS_IN_ALL;) {
        const pid_t pid = all.ids.items[i];
        struct proc_stat stat;
        if (pid != getpid() && has_perf_event(pid, &links) && proc_process_stat(pid, &stat))
            buffer_printf(out, "%s%s (pid %d)", named++ ? ", " : "", stat.name, pid);
    }
    vec_free(&all.ids);
}
