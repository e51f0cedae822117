/* Counts the runs of each program, from the records of forks, execs and exits. A fork is a run of
 * the parent's program until it calls exec, which takes that run back. */
#pragma once

#include "collect/tasks/tasks.h"

struct program_tally {
    char name[TASK_NAME_SIZE];
    char waiter[TASK_NAME_SIZE];
    char *longest_command; /* or NULL */
    struct program_record figures;
};

/* A zeroed one is empty. */
struct programs {
    struct map tallies;      /* of the open interval, by the hash of the name */
    VEC(pid_t) commands_due; /* these three belong to commands.c */
    double command_credit;
    uint64_t credited_ns;
    uint64_t changed_ns; /* when a process last began or ended */
    uint64_t looked_ns;  /* these two belong to child_waits.c */
    bool waited;
    bool paused;
    bool started; /* an interval has ended */
};

void programs_free(struct programs *programs);

/* `parent` may be NULL. */
void programs_fork(struct programs *programs, const struct thread *parent,
                   const struct thread *child, uint64_t time);
/* `thread` is the main thread. */
void programs_rename(struct programs *programs, const struct thread *thread, const char *name,
                     bool exec, uint64_t time);
void programs_exit(struct programs *programs, const struct tasks *tasks, const struct thread *last,
                   uint64_t time);

struct program_tally *programs_tally(struct programs *programs, const char *name);
/* Sends the interval's PROGRAM records. `incomplete` says that runs may have gone unrecorded. */
void programs_end_interval(struct programs *programs, struct tasks *tasks, bool incomplete);
