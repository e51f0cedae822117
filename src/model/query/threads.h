/* The rows of a thread table. A zeroed table is empty, and freeing one leaves it so. */
#pragma once

#include "model/snapshot.h"

enum {
    THREAD_LABEL_SIZE = 48
};

enum thread_grouping {
    BY_THREAD,
    BY_PROCESS,
    BY_PROGRAM, /* processes of one name */
};

enum thread_row_kind {
    ROW_THREAD,
    ROW_PROCESS,
    ROW_PROGRAM,      /* its pid, tid and thread are those of its first process with a row */
    ROW_UNATTRIBUTED, /* what no thread's row holds */
};

struct thread_row {
    enum thread_row_kind kind;
    uint32_t id; /* the thread's; else 0 */
    int32_t pid;
    int32_t tid; /* of a process: its pid */
    const char *name;
    char label[THREAD_LABEL_SIZE]; /* the name, and what sets its process apart; or empty */
    const char *command;           /* or NULL */
    char state;                    /* of a process: that of its most active thread */
    bool exited;
    bool idle; /* measured, and never on a CPU in the span */
    uint32_t thread_count;
    uint32_t process_count;
    const struct snapshot_program *program; /* these three are for programs; it may be NULL */
    double runs;
    bool partial;         /* some runs have no rows, so the counts are lower bounds */
    const double *counts; /* one for each of the snapshot's events */
    double cpu_ns;
    double activity; /* what rows are ranked by: that, or else a file's leading event */
    double values[THREAD_VALUE_COUNT];
    const struct snapshot_thread *thread; /* of a process: its main or first thread; or NULL */
};

struct thread_table {
    struct thread_row *rows;
    size_t count;
    double *sums; /* what the rows of processes or programs point into */
};

/* Busiest first. The unattributed row comes last, if it holds anything. A `pid` other than 0 keeps
 * only that process. */
struct thread_table threads_of(const struct snapshot *snapshot, enum span span,
                               enum thread_grouping grouping, int32_t pid);
void thread_table_free(struct thread_table *table);
