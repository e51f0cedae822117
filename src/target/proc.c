#include "target/proc.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/kept_file.h"

enum {
    STAT_SIZE = 1024,
    COMMAND_SIZE = 4096,
    CHILDREN_LIMIT = 8 << 20,
    MAPS_LIMIT = 64 << 20,
    FLAG_EXITING = 0x4,
    FLAG_KERNEL_THREAD = 0x200000,
};

/* Numbered as in proc(5). */
enum stat_field {
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_MINOR_FAULTS,
    FIELD_MAJOR_FAULTS = 12,
    FIELD_REAPED_MAJOR_FAULTS,
    FIELD_USER,
    FIELD_SYSTEM,
    FIELD_REAPED_USER,
    FIELD_REAPED_SYSTEM,
    FIELD_THREADS = 20,
    FIELD_START = 22,
    FIELD_VIRTUAL,
    FIELD_RESIDENT,
    FIELD_END,
};

bool proc_parse_stat(const char *text, struct proc_stat *out)
{
    /* The name may hold anything, parentheses included. */
    const char *name = strchr(text, '(');
    const char *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name || strlen(name_end) < sizeof(") R"))
        return false;
    uint64_t fields[FIELD_END] = {0};
    const char *at = name_end + strlen(") R");
    for (int field = FIELD_PARENT; field < FIELD_END; field++) {
        char *end = NULL;
        fields[field] = strtoull(at, &end, 10);
        if (end == at)
            return false;
        at = end;
    }
    const uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    *out = (struct proc_stat){
        .state = name_end[2],
        .exiting = fields[FIELD_FLAGS] & FLAG_EXITING || strchr("ZX", name_end[2]),
        .kernel_thread = fields[FIELD_FLAGS] & FLAG_KERNEL_THREAD,
        .parent = (pid_t)fields[FIELD_PARENT],
        .threads = (unsigned)fields[FIELD_THREADS],
        .user_ns = fields[FIELD_USER] * tick_ns,
        .system_ns = fields[FIELD_SYSTEM] * tick_ns,
        .reaped_user_ns = fields[FIELD_REAPED_USER] * tick_ns,
        .reaped_system_ns = fields[FIELD_REAPED_SYSTEM] * tick_ns,
        .minor_faults = fields[FIELD_MINOR_FAULTS],
        .major_faults = fields[FIELD_MAJOR_FAULTS],
        .reaped_major_faults = fields[FIELD_REAPED_MAJOR_FAULTS],
        .start_ns = fields[FIELD_START] * tick_ns,
        .virtual_bytes = fields[FIELD_VIRTUAL],
        .resident_bytes = fields[FIELD_RESIDENT] * (uint64_t)getpagesize(),
    };
    memcpy(out->name, name + 1, MIN((size_t)(name_end - name - 1), sizeof(out->name) - 1));
    return true;
}

bool proc_process_stat(pid_t pid, struct proc_stat *out)
{
    char text[STAT_SIZE];
    return kept_file_read(text, sizeof(text), "/proc/%d/stat", pid) && proc_parse_stat(text, out);
}

bool proc_thread_stat(pid_t pid, pid_t tid, struct proc_stat *out)
{
    char text[STAT_SIZE];
    return kept_file_read(text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid) &&
           proc_parse_stat(text, out);
}

bool proc_schedule(pid_t pid, pid_t tid, struct proc_schedule *out)
{
    char text[STAT_SIZE];
    if (!kept_file_read(text, sizeof(text), "/proc/%d/task/%d/schedstat", pid, tid))
        return false;
    char *rest = NULL;
    out->running_ns = strtoull(text, &rest, 10);
    out->runqueue_ns = strtoull(rest, &rest, 10);
    out->switches = strtoull(rest, NULL, 10);
    return strcmp(text, "0 0 0") != 0;
}

bool proc_keeps_schedules(void)
{
    static _Thread_local bool asked;
    static _Thread_local bool keeps;
    if (!asked)
        keeps = proc_schedule(getpid(), getpid(), &(struct proc_schedule){0});
    asked = true;
    return keeps;
}

bool proc_thread_counts(pid_t pid, pid_t tid, struct proc_counts *out)
{
    struct proc_schedule schedule;
    struct proc_stat stat;
    char text[STAT_SIZE];
    if (!proc_schedule(pid, tid, &schedule) || !proc_thread_stat(pid, tid, &stat))
        return false;
    const char *line = kept_file_read(text, sizeof(text), "/proc/%d/task/%d/sched", pid, tid)
                           ? strstr(text, "\nse.nr_migrations")
                           : NULL;
    const char *colon = line ? strchr(line, ':') : NULL;
    *out = (struct proc_counts){.running_ns = (double)schedule.running_ns,
                                .minor_faults = (double)stat.minor_faults,
                                .major_faults = (double)stat.major_faults,
                                .switches = (double)schedule.switches,
                                .migrations = colon ? (double)strtoull(colon + 1, NULL, 10) : NAN};
    return true;
}

pid_t proc_process_of(pid_t tid)
{
    static const char label[] = "\nTgid:";
    char text[STAT_SIZE];
    const char *line =
        file_read_start(text, sizeof(text), "/proc/%d/status", tid) ? strstr(text, label) : NULL;
    return line ? (pid_t)strtol(line + strlen(label), NULL, 10) : 0;
}

bool proc_is_hidden(pid_t tid)
{
    /* getpgid answers anyone. */
    return !proc_process_of(tid) && getpgid(tid) >= 0;
}

static bool list_numbers(const char *path, struct pid_list *out)
{
    out->ids.count = 0;
    DIR *listing = opendir(path);
    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            vec_push(&out->ids, id);
    }
    closedir(listing);
    return true;
}

bool proc_threads(pid_t pid, struct pid_list *out)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    return list_numbers(path, out);
}

bool proc_processes(struct pid_list *out)
{
    return list_numbers("/proc", out);
}

bool proc_children(pid_t pid, pid_t tid, struct pid_list *out)
{
    out->ids.count = 0;
    struct buffer text = {0};
    const bool read = file_read(&text, CHILDREN_LIMIT, "/proc/%d/task/%d/children", pid, tid);
    char *rest = text.bytes;
    for (pid_t child; read && (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
        vec_push(&out->ids, child);
    buffer_free(&text);
    return read;
}

bool proc_maps(pid_t pid, pid_t tid, struct buffer *out)
{
    return file_read(out, MAPS_LIMIT, "/proc/%d/task/%d/maps", pid, tid) && out->size;
}

bool proc_command(pid_t pid, pid_t tid, struct buffer *out)
{
    char words[COMMAND_SIZE] = {0};
    kept_file_read(words, sizeof(words), "/proc/%d/task/%d/cmdline", pid, tid);
    /* Each argument ends in a NUL and may be empty, so only the last NULs mark the end. */
    size_t size = sizeof(words);
    while (size && !words[size - 1])
        size--;
    for (const char *word = words; word < words + size; word += strlen(word) + 1)
        buffer_printf(out, "%s%s", word == words ? "" : " ", word);
    return size > 0;
}
