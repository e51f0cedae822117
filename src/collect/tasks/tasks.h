/* The target's processes and threads. It tells the analyser of their address spaces, and the
 * stream of each thread once there is something to say. */
#pragma once

#include "base/map.h"
#include "collect/analyser/analyser_queue.h"
#include "collect/programs/program_run.h"
#include "target/proc.h"

/* Time or samples in each mode. Only their ratio is used. */
struct mode_split {
    uint64_t user;
    uint64_t kernel;
};

struct task_process {
    pid_t pid;
    uint64_t born_ns; /* it started no later than this, on the monotonic clock */
    unsigned live_threads;
    unsigned threads;       /* with the exited ones that are still in the table */
    bool named;             /* by the user, so the run lasts as long as it does */
    bool whole;             /* every thread of it belongs to the target */
    bool outside;           /* it has inherited no events */
    bool untracked;         /* it may have spawned or mapped something without a record of it */
    bool in_exec;           /* it has begun an exec, and mapped nothing yet */
    uint64_t virtual_bytes; /* when its mappings were last read */
    const struct runtime *runtime; /* one whose memory names its functions, or NULL */
    struct program_run run;
};

/* A thread's time off the CPU. */
struct wait_state {
    uint64_t since;      /* when it left the CPU, or 0 */
    bool blocked;        /* as against preempted */
    bool woken;          /* since it blocked, but it has not run yet */
    bool placed;         /* the analyser knows where it blocked */
    bool proc_due;       /* /proc must be asked where it blocked */
    bool sampled;        /* a sample came for the switch that is about to be reported */
    uint64_t began;      /* when it blocked, if wait stacks were thinned out then; else 0 */
    double weight;       /* how many brief waits that one stands for */
    uint64_t blocked_ns; /* these two over the interval */
    uint64_t preempted_ns;
    uint64_t unclaimed_ns; /* measured waiting that no stack has been charged with */
    uint64_t uncharged_ns;
    uint32_t uncharged_count;
    uint64_t runqueue_ns; /* the scheduler's total, when last read */
    bool runqueue_read;
    uint64_t queued_ns;  /* what that gained while measuring, over the interval */
    uint64_t blocked_at; /* when it blocked, if that was seen; else 0 */
};

/* It belongs to thread_times.c. */
struct scheduler_times {
    struct proc_schedule sums; /* when last read */
    uint64_t read_ns;
    bool known;          /* they have been read over some stretch of time */
    double queued_share; /* of the last such stretch */
    double running_ns;   /* these two are yet to be reported */
    double queued_ns;
    struct proc_schedule given; /* the sums at the last call of thread_times_read() */
    uint64_t given_ns;
};

/* What links/links.c carries from one look at a thread to the next. */
struct link_state {
    uint64_t looked_ns;
    uint64_t fingerprint; /* of the call that it was in */
    unsigned same_looks;  /* in a row, in which it was in that call and had not run */
    uint32_t unplaced;    /* waits that ended unseen, since the last that was reported */
    uint64_t noted_wait;  /* the start of the wait during which `runqueue_ns` was read */
    uint64_t runqueue_ns;
};

/* What was seen of a thread within one interval. */
struct thread_activity {
    bool ran;
    bool runnable; /* by /proc, at the end */
    uint32_t switches;
    uint32_t migrations;
    struct mode_split split;
};

/* Decides who gets descriptors when they are short. It belongs to per_thread.c. */
struct thread_demand {
    bool queued; /* for counters of its own */
    uint64_t last_ran_ns;
    uint64_t cpu_ns; /* the CPU time that it is known to have used */
};

/* What the counting modules carry from one interval to the next. */
struct thread_counts {
    bool counted;                /* its counts are known apart from every other thread's */
    bool listed;                 /* it gets a row in the thread table */
    struct mode_split accounted; /* the scheduler's figures, when last read */
};

/* A thread's rates, for the overhead budget. */
struct thread_load {
    uint64_t read_ns; /* when `read` was taken, or 0 */
    struct proc_schedule read;
    double running_s; /* these three for each second that passes */
    double queued_s;
    double switches;
    bool sampled;        /* since the last look */
    bool inherited_only; /* it has never held an event that it did not inherit */
};

/* A thread's row, where it comes from /proc. */
struct proc_row {
    struct proc_counts last;
    struct proc_counts gain; /* these two within the interval */
    bool used;
};

enum thread_life {
    THREAD_FOUND, /* in /proc, so its FORK record may be still to come */
    THREAD_LIVE,
    THREAD_DENIED, /* alive, but the kernel refuses to open events on it */
    THREAD_EXITED, /* kept in the table until its last counts are reported */
};

struct thread {
    uint32_t serial; /* its key in the event sets, never reused */
    uint32_t id;     /* in the stream; 0 until announced */
    pid_t tid;
    struct task_process *process;
    char name[TASK_NAME_SIZE];
    char state;
    enum thread_life life;
    bool changed;     /* since it was announced */
    bool sampled;     /* by the leading sampler, at any time in its life */
    uint64_t born_ns; /* 0 if it was found in /proc */
    uint64_t exited_ns;
    int cpu;               /* where it last ran, or -1 */
    unsigned idle_looks;   /* in a row, at which the signs found it an idle helper */
    uint64_t stack_region; /* as last told to the analyser */
    struct thread_activity activity;
    struct thread_demand demand;
    struct thread_counts counts;
    struct thread_load load;
    struct proc_row proc_row;
    struct wait_state wait;
    struct link_state link;
    struct scheduler_times times;
};

struct tasks {
    struct analyser_queue *queue;
    VEC(struct thread *) threads;
    struct map by_tid; /* the latest thread with each */
    struct map by_serial;
    struct map processes; /* by pid; only those with live threads */
    size_t exited;
    uint64_t start_ns; /* of the run */
    uint32_t last_serial;
    uint32_t last_id;
    bool needs_maps;     /* anything is sampled */
    bool runtime_mapped; /* by some process, since the runtime watch last looked */
};

void tasks_free(struct tasks *tasks);

/* Finds the live process, or adds one. It lives as long as its threads, so give it one. */
struct task_process *tasks_process(struct tasks *tasks, pid_t pid);
struct thread *tasks_add(struct tasks *tasks, struct task_process *process, pid_t tid);
/* Adds a thread from /proc; NULL if it is gone or exiting. */
struct thread *tasks_discover(struct tasks *tasks, pid_t pid, pid_t tid);
void tasks_exit(struct tasks *tasks, struct thread *thread);
/* The process has mapped a file, which may hold a runtime. */
void tasks_note_file(struct tasks *tasks, struct task_process *process, const char *path);
/* A thread that execs takes over its process's id. */
void tasks_change_tid(struct tasks *tasks, struct thread *thread, pid_t tid);
/* Frees an exited thread. The caller takes it out of `threads`. */
void tasks_release(struct tasks *tasks, struct thread *thread);

static inline bool thread_exited(const struct thread *thread)
{
    return thread->life == THREAD_EXITED;
}

static inline bool thread_can_open(const struct thread *thread)
{
    return thread->life == THREAD_FOUND || thread->life == THREAD_LIVE;
}

/* The thread may have exited. */
static inline struct thread *tasks_find(const struct tasks *tasks, pid_t tid)
{
    return map_get_pointer(&tasks->by_tid, (uint32_t)tid);
}

static inline struct thread *tasks_find_live(const struct tasks *tasks, pid_t tid)
{
    struct thread *thread = tasks_find(tasks, tid);
    return thread && !thread_exited(thread) ? thread : NULL;
}

struct thread *tasks_any_thread(const struct tasks *tasks, const struct task_process *process);
void tasks_load_maps(struct tasks *tasks, const struct thread *thread);

/* False if the pid has since passed to another process. */
bool process_started_by(const struct proc_stat *stat, uint64_t monotonic_ns);
/* Adds a process's own time, and that of the children it has reaped. */
void process_add_accounted(struct mode_split *sum, const struct proc_stat *stat);

void thread_rename(struct thread *thread, const char *name);
void thread_take_stat(struct thread *thread, const struct proc_stat *stat);

/* The thread's id in the stream, which first hears of any change to it. */
uint32_t tasks_announce(struct tasks *tasks, struct thread *thread);
/* Call it after every other record about the thread. */
void tasks_announce_exit(struct tasks *tasks, struct thread *thread);
