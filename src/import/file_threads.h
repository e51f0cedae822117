/* The threads and CPUs of a perf.data file, and what each has counted in the open interval. */
#pragma once

#include "collect/analyser/analyser.h"
#include "import/file_events.h"
#include "kernel/decode.h"

enum {
    THREAD_NAME_BYTES = 64
};

enum switch_state {
    SWITCH_UNKNOWN,
    SWITCH_RUNNING,
    SWITCH_PREEMPTED,
    SWITCH_BLOCKED,
};

struct file_thread {
    uint32_t id; /* 0 until something was measured of it */
    pid_t pid;
    pid_t tid;
    char name[THREAD_NAME_BYTES];
    bool exited;
    bool listed;    /* it is among the active ones */
    double *counts; /* by event id, once it has an id */

    enum switch_state state;
    bool switched;     /* its state has been known at some time */
    uint64_t since_ns; /* up to when its time in that state is accounted for */
    uint64_t blocked_at_ns;
    int cpu;
    bool placed; /* a sample said where it blocks */
    bool wait_counted;
    double values[THREAD_VALUE_COUNT];
};

/* Set the first two; the rest start zeroed. Times count from the start of the run. */
struct file_threads {
    struct analyser *analyser;
    const struct file_events *events;
    struct map by_tid;
    struct map live_counts;           /* by pid */
    VEC(struct file_thread *) active; /* those with something to report at the next tick */
    VEC(double *) cpus;
    double totals[IMPORT_MAX_EVENTS + 1];
    uint32_t last_id;
    uint32_t alive; /* of those with an id */
};

void file_threads_free(struct file_threads *threads);

/* The thread that a sample or a switch is about, now defined in the stream. */
struct file_thread *file_threads_measured(struct file_threads *threads,
                                          const struct kernel_record *record);
/* `event` may be 0 and `cpu` -1, for none. */
void file_threads_count(struct file_threads *threads, struct file_thread *thread, int cpu,
                        uint32_t event, double count);

void file_threads_fork(struct file_threads *threads, const struct kernel_record *record);
void file_threads_rename(struct file_threads *threads, const struct kernel_record *record,
                         uint64_t now);
/* Returns whether it was its process's last. */
bool file_threads_exit(struct file_threads *threads, const struct kernel_record *record,
                       uint64_t now);
void file_threads_switch(struct file_threads *threads, const struct kernel_record *record,
                         uint64_t now);
/* Records were lost, so no thread is known to run or to wait until its next switch. */
void file_threads_forget_switches(struct file_threads *threads);

/* Emits the counts of the interval that ends now, and fills in the tick's numbers of threads. */
void file_threads_close(struct file_threads *threads, enum measure_status status,
                        struct tick_record *tick);
