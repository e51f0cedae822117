/* The machine's processes, from /proc. Too slow for each tick of a measurement: it serves the
 * picker, process details, and the ending of a launched command. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct process_entry {
    pid_t pid;
    pid_t parent;
    const char *user;
    const char *command;
    char state;
    double cpu_percent; /* since the previous scan; at first sight, over the process's life */
    uint64_t resident_bytes;
    unsigned threads;
    bool kernel_thread;
};

struct process_list;

struct process_list *process_list_create(void);
void process_list_destroy(struct process_list *list);

/* Every process, or only `pid` if it is not 0. Valid until the next scan. */
const struct process_entry *process_list_scan(struct process_list *list, pid_t pid, size_t *count);

/* Whether the kernel lets this user look into the process, as perf events require. */
bool process_may_inspect(pid_t pid);
