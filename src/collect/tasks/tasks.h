/* The target's processes and threads. It tells the analyser of their address spaces, and the
 * stream of each thread once there is something to say. */
#pragma once

#include "base/map.h"
#include "collect/analyser/analyser_queue.h"
#include "target/proc.h"

/* Weights of time in each mode: only their ratio counts. */
struct mode_split {
    uint64_t user;
    uint64_t kernel;
};

struct process {
    pid_t pid;
    uint64_t born_ns; /* it started no later than this, on the monotonic clock */
    unsigned live_threads;
    unsigned threads;       /* with the exited ones that are still in the table */
    bool named;             /* by the user, so the run lasts as long as it does */
    bool whole;             /* every thread of it belongs to the target */
    bool outside;           /* no family covers it */
    bool unwatched;         /* it may have spawned or mapped something without a record of it */
    bool in_exec;           /* it has begun an exec, and mapped nothing yet */
    uint64_t virtual_bytes; /* when its mappings were last read */
};

/* A thread's time off the CPU. */
struct wait_state {
    uint64_t since; /* when it left the CPU, or 0 */
    bool blocked;   /* as against preempted */
    bool woken;     /* since it blocked, but it has not run yet */
    bool placed;    /* the analyser knows where it blocked */
    bool look_due;
    bool sampled;        /* a sample came for the switch that is about to be reported */
    uint64_t blocked_ns; /* these two over the interval */
    uint64_t preempted_ns;
    uint64_t uncharged_ns;
    uint32_t uncharged_count;
    uint64_t runqueue_ns; /* the scheduler's total, when last read */
    bool runqueue_read;
    uint64_t queued_ns; /* what that gained while measuring, over the interval */
};

/* What was seen of a thread within one interval. */
struct thread_activity {
    bool ran;
    bool runnable; /* by /proc, at the end */
    uint32_t switches;
    uint32_t migrations;
    struct mode_split split;
};

struct thread {
    uint32_t serial; /* its key in the layers, never reused */
    uint32_t id;     /* in the stream; 0 until announced */
    pid_t tid;
    struct process *process;
    char name[TASK_NAME_SIZE];
    char state;
    bool exited;
    bool counted;
    bool listed;  /* it deserves a row */
    bool changed; /* since it was announced */
    bool stray;   /* found in /proc, so its FORK may be still to come */
    bool denied;
    bool wants_row;       /* it is in the queue for one */
    bool doubtful;        /* its fork overlapped an attach; on a root, one of its own may */
    uint32_t wave;        /* the last attach that dealt with it */
    uint32_t root;        /* the thread that this attach covered it through */
    uint64_t attached_ns; /* on a root, when the opening began and ended */
    uint64_t opened_ns;
    uint64_t born_ns;
    uint64_t last_ran_ns;
    uint64_t running_ns;         /* its CPU time, when last looked up */
    struct mode_split accounted; /* the scheduler's figures, when last read */
    int cpu;                     /* where it last ran, or -1 */
    uint64_t stack_region;       /* as last told to the analyser */
    struct thread_activity activity;
    struct wait_state wait;
};

struct tasks {
    struct feed *feed;
    VEC(struct thread *) threads;
    struct map by_tid; /* the latest thread with each */
    struct map by_serial;
    struct map processes; /* by pid; only those with live threads */
    size_t exited;
    uint32_t last_serial;
    uint32_t last_id;
    bool needs_maps; /* anything is sampled */
};

void tasks_free(struct tasks *tasks);

/* Finds the live process, or adds one. It lives as long as its threads, so give it one. */
struct process *tasks_process(struct tasks *tasks, pid_t pid);
struct thread *tasks_add(struct tasks *tasks, struct process *process, pid_t tid);
/* Adds a thread from /proc; NULL if it is gone or exiting. */
struct thread *tasks_discover(struct tasks *tasks, pid_t pid, pid_t tid);
void tasks_exit(struct tasks *tasks, struct thread *thread);
/* A thread that execs takes over its process's id. */
void tasks_change_tid(struct tasks *tasks, struct thread *thread, pid_t tid);
/* Frees an exited thread. The caller takes it out of `threads`. */
void tasks_release(struct tasks *tasks, struct thread *thread);

/* The thread may have exited. */
static inline struct thread *tasks_find(const struct tasks *tasks, pid_t tid)
{
    return map_get_pointer(&tasks->by_tid, (uint32_t)tid);
}

static inline struct thread *tasks_find_live(const struct tasks *tasks, pid_t tid)
{
    struct thread *thread = tasks_find(tasks, tid);
    return thread && !thread->exited ? thread : NULL;
}

struct thread *tasks_any_thread(const struct tasks *tasks, const struct process *process);
void tasks_load_maps(struct tasks *tasks, const struct thread *thread);

void thread_rename(struct thread *thread, const char *name);
void thread_take_stat(struct thread *thread, const struct proc_stat *stat);

/* The thread's id in the stream, which first hears of any change to it. */
uint32_t tasks_announce(struct tasks *tasks, struct thread *thread);
/* The last word on an exited thread: only after everything else about it. */
void tasks_announce_exit(struct tasks *tasks, struct thread *thread);
