/* What /proc says of one process or thread. All fail once the task is gone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/vec.h"

enum {
    TASK_NAME_SIZE = 32
};

struct proc_stat {
    char name[TASK_NAME_SIZE];
    char state;
    bool exiting; /* or already dead */
    bool kernel_thread;
    pid_t parent;
    unsigned threads;
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t reaped_user_ns; /* of the children that it has waited for */
    uint64_t reaped_system_ns;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t reaped_major_faults;
    uint64_t start_ns; /* since boot */
    uint64_t virtual_bytes;
    uint64_t resident_bytes;
};

struct proc_schedule {
    uint64_t running_ns;
    uint64_t runqueue_ns;
    uint64_t switches; /* how often it was given a CPU */
};

/* What a thread has done since its birth. A figure that this kernel does not give is NAN. */
struct proc_counts {
    double running_ns;
    double minor_faults;
    double major_faults;
    double switches;
    double migrations;
};

struct pid_list {
    VEC(pid_t) ids;
};

bool proc_parse_stat(const char *text, struct proc_stat *out);
bool proc_process_stat(pid_t pid, struct proc_stat *out);
bool proc_thread_stat(pid_t pid, pid_t tid, struct proc_stat *out);
/* Also false on a kernel that keeps no scheduler statistics. */
bool proc_schedule(pid_t pid, pid_t tid, struct proc_schedule *out);
bool proc_keeps_schedules(void);
bool proc_thread_counts(pid_t pid, pid_t tid, struct proc_counts *out);

/* The process that a thread belongs to, or 0. */
pid_t proc_process_of(pid_t tid);

/* Whether the thread exists, though the mount option hidepid keeps it from this user. */
bool proc_is_hidden(pid_t tid);

/* These replace what the list held. */
bool proc_threads(pid_t pid, struct pid_list *out);
bool proc_processes(struct pid_list *out);
/* Also false on a kernel that does not list children. */
bool proc_children(pid_t pid, pid_t tid, struct pid_list *out);

/* These ask a thread, since a main thread that has exited has no maps and no command line. */
bool proc_maps(pid_t pid, pid_t tid, struct buffer *out);
bool proc_command(pid_t pid, pid_t tid, struct buffer *out);
