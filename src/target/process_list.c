#include "target/process_list.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/vec.h"
#include "target/proc.h"

enum {
    TEXT_SIZE = 4096
};

struct process_list {
    VEC(struct process_entry) entries;
    VEC(char *) users;
    struct map user_of; /* 1 + uid → 1 + its place in `users` */
    struct map cpu_ns;  /* pid → 1 + its CPU time at the previous scan */
    uint64_t scanned_ns;
};

struct process_list *process_list_create(void)
{
    return xcalloc(1, sizeof(struct process_list));
}

static void clear_entries(struct process_list *list)
{
    vec_each (entry, &list->entries)
        free((char *)entry->command);
    list->entries.count = 0;
}

void process_list_destroy(struct process_list *list)
{
    if (!list)
        return;
    clear_entries(list);
    vec_free(&list->entries);
    vec_each (user, &list->users)
        free(*user);
    vec_free(&list->users);
    map_free(&list->user_of);
    map_free(&list->cpu_ns);
    free(list);
}

/* The effective user. Names are kept, since a look-up may go over the network. */
static const char *user_of(struct process_list *list, pid_t pid)
{
    static const char label[] = "\nUid:\t";
    char text[TEXT_SIZE];
    const char *line =
        file_read_start(text, sizeof(text), "/proc/%d/status", pid) ? strstr(text, label) : NULL;
    const char *effective = line ? strchr(line + strlen(label), '\t') : NULL;
    if (!effective)
        return "?";
    const uid_t uid = (uid_t)strtoul(effective, NULL, 10);
    const uint64_t key = (uint64_t)uid + 1;
    if (!map_get(&list->user_of, key)) {
        struct passwd entry;
        struct passwd *found = NULL;
        getpwuid_r(uid, &entry, text, sizeof(text), &found);
        vec_push(&list->users, found ? xstrdup(found->pw_name) : xasprintf("%u", uid));
        map_put(&list->user_of, key, list->users.count);
    }
    return list->users.items[map_get(&list->user_of, key) - 1];
}

/* As ps shows it: the name in brackets where there is no command line. */
static char *command_of(pid_t pid, const struct proc_stat *stat)
{
    struct buffer command = {0};
    if (!proc_command(pid, pid, &command))
        buffer_printf(&command, "[%s]%s", stat->name, stat->state == 'Z' ? " <defunct>" : "");
    return buffer_take(&command);
}

static double cpu_percent(const struct process_list *list, pid_t pid, const struct proc_stat *stat,
                          uint64_t now_ns)
{
    uint64_t cpu_ns = stat->user_ns + stat->system_ns;
    uint64_t since_ns = stat->start_ns;
    const uint64_t before = map_get(&list->cpu_ns, (uint64_t)pid);
    if (before && before - 1 <= cpu_ns) {
        cpu_ns -= before - 1;
        since_ns = list->scanned_ns;
    }
    return now_ns > since_ns ? 100 * (double)cpu_ns / (double)(now_ns - since_ns) : 0;
}

const struct process_entry *process_list_scan(struct process_list *list, pid_t pid, size_t *count)
{
    struct pid_list pids = {0};
    if (pid)
        vec_push(&pids.ids, pid);
    else
        proc_processes(&pids);
    const uint64_t now_ns = clock_read(CLOCK_BOOTTIME);
    struct map cpu_ns = {0};
    clear_entries(list);
    vec_each (id, &pids.ids) {
        struct proc_stat stat;
        if (!proc_process_stat(*id, &stat))
            continue;
        const struct process_entry entry = {
            .pid = *id,
            .parent = stat.parent,
            .user = user_of(list, *id),
            .command = command_of(*id, &stat),
            .state = stat.state,
            .cpu_percent = cpu_percent(list, *id, &stat, now_ns),
            .resident_bytes = stat.resident_bytes,
            .threads = stat.threads,
            .kernel_thread = stat.kernel_thread,
        };
        vec_push(&list->entries, entry);
        map_put(&cpu_ns, (uint64_t)*id, stat.user_ns + stat.system_ns + 1);
    }
    vec_free(&pids.ids);
    map_free(&list->cpu_ns);
    list->cpu_ns = cpu_ns;
    list->scanned_ns = now_ns;
    *count = list->entries.count;
    return list->entries.items;
}

bool process_may_inspect(pid_t pid)
{
    /* The kernel guards this link with the same check as perf_event_open. */
    char path[sizeof("/proc/2147483647/exe") + 1];
    char first = 0;
    snprintf(path, sizeof(path), "/proc/%d/exe", pid);
    return readlink(path, &first, 1) >= 0 || errno != EACCES;
}
