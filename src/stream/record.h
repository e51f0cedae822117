/* The stream: ordered, resolved records, from the collector or from a recording. The model is a
 * pure function of it.
 *
 *   RUN, then any number of intervals, then END.
 *   An interval is any records followed by a TICK. An id is defined before it is used.
 *
 * Pointers in a record are borrowed for the call that delivers it. Strings are never NULL, and
 * may hold any bytes. A count that was not measured is NAN. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/measure/language.h"
#include "base/measure/link_kind.h"
#include "base/measure/measure.h"
#include "base/measure/wait_reason.h"

/* Recordings store these numbers: add new ones at the end. */
enum record_type {
    RECORD_RUN,
    RECORD_EVENT,
    RECORD_EVENT_REMOVED,
    RECORD_METRIC,
    RECORD_METRIC_REMOVED,
    RECORD_SAMPLING,
    RECORD_NOTICE,
    RECORD_MODULE,
    RECORD_FUNCTION,
    RECORD_STACK,
    RECORD_OBJECT,
    RECORD_THREAD,
    RECORD_SAMPLE,
    RECORD_WAIT,
    RECORD_ACCESS,
    RECORD_THREAD_COUNTS,
    RECORD_CPU_COUNTS,
    RECORD_TOTAL,
    RECORD_TICK,
    RECORD_ZERO,
    RECORD_END,
    RECORD_SUBTOTAL,
    RECORD_LINK,
    RECORD_WAIT_END,
    RECORD_SYSCALLS,
    RECORD_GROWTH,
    RECORD_RETAINED,
    RECORD_PROGRAM,
    RECORD_COMMAND,
    RECORD_RENAMED,
};

struct run_record {
    uint64_t start_unix_ns;
    enum target_scope scope;
    const char *command; /* or a description, such as "all CPUs" */
    const char *tag;     /* empty for none */
    const char *cpu_model;
    uint32_t cpu_count;
    const int32_t *pids;
    size_t pid_count;
};

/* Ids start at 1, rise, and are never reused. Sent again when the status changes. */
struct event_record {
    uint32_t id;
    const char *name;
    const char *canonical;
    const char *unit; /* empty for a plain count */
    enum measure_status status;
    const char *reason; /* why the status is not ok, in a few words */
    bool user_only;
    bool hardware;
    bool hidden;       /* metrics or sampling need it, but it is not listed */
    bool fractional;   /* its counts are not whole numbers, as with Joules */
    bool from_samples; /* its counts are sums of periods, and so estimates */
};

/* Sent again, under the same name, when its inputs change. */
struct metric_record {
    const char *name;
    const char *set;   /* "default", "cache"..., or empty for a user's own */
    const char *label; /* short, for a column: "IPC", "L2 miss" */
    const char *help;
    enum metric_unit unit;
    const char *formula;
    /* For each of the formula's names, its event. 0: `elapsed_s`, an earlier metric, or missing. */
    const uint32_t *inputs;
    size_t input_count;
};

/* What is sampled from here on. */
struct sampling_record {
    const uint32_t *events; /* the first leads; none when sampling is off */
    size_t event_count;
    uint64_t frequency; /* of the leading event; 0 with a fixed period */
    uint64_t period;
    bool user_only;
    enum call_graph call_graph; /* never AUTO */
    bool off_cpu;
    uint32_t data_event;  /* the source of ACCESS records, or 0 */
    bool waits_estimated; /* WAIT records come from periodic looks, and their counts mean nothing */
    bool precision_known; /* false in older recordings */
    uint32_t precision;   /* of the leading samples: perf's level, from 0 for none to 3 */
    bool thread_times;    /* threads have their queued and blocked time, even without `off_cpu` */
    /* Sets of enum evidence_kind. `call_graph` and `off_cpu` say only what was asked for. */
    uint32_t asked;
    uint32_t automatic;
    uint64_t into_interval_ns; /* how much of the interval had been measured by then */
};

/* "cause; what to do". It stands until a later one with its key replaces it, or, with empty text,
 * withdraws it. The key "hardware" says why hardware figures are absent. */
struct notice_record {
    const char *key;
    const char *text;
};

/* Modules, functions, stacks and objects are each numbered 1, 2, 3... in order of definition. */
struct module_record {
    uint32_t id;
    const char *path;     /* or "[kernel]", "[vdso]"... */
    const char *build_id; /* hexadecimal, or empty */
    bool kernel;
};

struct function_record {
    uint32_t id;
    uint32_t module;
    const char *name;
    uint64_t start;
    bool inlined;      /* a frame only: its self cost belongs to the function around it */
    bool nameless;     /* `name` was made up from an address */
    const char *file;  /* where it is defined, or empty */
    uint32_t line;     /* of its definition, or 0 */
    uint32_t language; /* an enum language, or one that a later version added */
};

struct stack_record {
    uint32_t id;
    uint32_t caller; /* a stack, or 0 at the outermost frame */
    uint32_t function;
};

/* Names came late: a process's samples so far with this stack and address belong to `new_stack`. */
struct renamed_record {
    uint32_t pid;
    uint32_t stack;
    uint64_t address;
    uint32_t new_stack;
};

struct object_record {
    uint32_t id;
    enum data_kind kind;
    const char *name;
    const char *module;
};

/* Ids start at 1, rise, and are never reused, unlike tids. Sent again after any change. A thread
 * that is marked exited is not mentioned after that interval. */
struct thread_record {
    uint32_t id;
    int32_t pid;
    int32_t tid;
    const char *name;
    char state;   /* as in /proc: R, S, D, T... */
    bool counted; /* it has counters of its own, so no THREAD_COUNTS means that it slept */
    bool exited;
    bool transient; /* it never had counters and never will: it only names samples */
};

struct sample_record {
    uint32_t thread;
    uint32_t event;
    uint32_t stack;        /* one frame deep without call graphs */
    uint64_t address;      /* in the innermost frame's module */
    uint64_t period;       /* in the event's counts */
    uint32_t callers;      /* the whole stack, if perftop turned call graphs on by itself; else 0 */
    uint64_t time_ns;      /* since the start; 0 if unknown */
    uint32_t cpu_plus_one; /* 0 if unknown */
};

/* Time spent blocked within this interval. */
struct wait_record {
    uint32_t thread;
    uint32_t stack;
    enum wait_reason reason;
    uint64_t ns;
    uint32_t count;    /* waits that began; 0 when one carries on from an earlier interval */
    bool ongoing;      /* the thread is still blocked here at the interval's end */
    uint64_t began_ns; /* of that wait, since the start; 0 if it began before measuring did */
};

/* One look at a blocked thread, or one sampled wake. */
struct link_record {
    uint32_t thread;
    uint32_t stack; /* where it waits, or 0 */
    enum link_kind kind;
    const char *object; /* a lock's name or address, a path, a server's address; or empty */
    uint64_t ns;        /* the time that the look stands for */
    int32_t other_tid;  /* the holder, peer or waker, in the target or not; 0 if unknown */
    const char *other_name;
    uint32_t other_stack;          /* where that one is, or 0 */
    enum wait_reason other_reason; /* REASON_NONE if it is running */
};

/* A whole wait, once it is over. WAIT records hold its time too. */
struct wait_end_record {
    uint32_t thread;
    uint32_t stack;
    enum wait_reason reason;
    uint64_t ns;
    uint64_t blocked_ns;   /* the part that was certainly not a queue for the CPU */
    uint64_t began_ns;     /* since the start */
    uint32_t count;        /* the waits that it stands for, when stacks are thinned out */
    uint32_t cpu_plus_one; /* where the thread ran next; 0 if unknown */
};

struct access_record {
    uint32_t thread;
    uint32_t stack;
    uint32_t object;
    uint64_t address;
    uint64_t period;
    uint64_t latency;   /* in cycles, or 0 */
    const char *source; /* "L1", "RAM"..., or empty */
};

/* The calls of one name, on one object and from one stack, within this interval. */
struct syscall_record {
    uint32_t thread; /* or 0 */
    uint32_t stack;  /* or 0 */
    const char *name;
    const char *object; /* a path or a peer, or empty */
    double count;
    double ns; /* of the calls that ended, like the next two */
    double errors;
    double bytes;
    uint64_t seen; /* how many were traced or sampled */
    bool estimated;
    double cost_ns; /* the CPU time that measuring added to them */
};

/* One process's memory, as last seen. It replaces the process's earlier report. */
struct growth_record {
    int32_t pid;
    const char *name;
    uint64_t resident_bytes;
    uint64_t anonymous_bytes;
    double bytes_per_s; /* of anonymous memory; if it is not steady, the net change */
    double seconds;     /* the stretch that this is of */
    bool steady;        /* it grew throughout, and beyond any earlier size */
    bool pages_denied;  /* its page map cannot be read */
    bool faults_unseen; /* many of its pages come with no fault that can be sampled */
    bool ended;
};

/* The pages that one stack first touched and that stay, in the process of the last GROWTH. */
struct retained_record {
    uint32_t stack;
    uint64_t bytes; /* an estimate */
    uint32_t samples;
    double bytes_per_s; /* its gain over the last two thirds of that stretch, or NAN */
};

struct event_count {
    uint32_t event;
    double count; /* scaled, for this interval */
};

/* An event that is left out was not measured for this thread or CPU. */
struct counts_record {
    uint32_t owner; /* a thread id, or a CPU number */
    const struct event_count *counts;
    size_t count;
    double values[THREAD_VALUE_COUNT]; /* NAN for a CPU, and where not measured */
};

/* One event over this interval, for the whole target. It is at least the sum of the threads; the
 * rest is unattributed. An event with no TOTAL keeps the status of its definition, and no count. */
struct total_record {
    uint32_t event;
    enum measure_status status;
    double count;
    double raw;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* What a multiplexed event counted since its last subtotal, unscaled. The subtotals of one reading
 * come together, in the same order each time. They serve only to work out margins. */
struct subtotal_record {
    uint32_t event;
    double raw;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* Beyond so many names, programs share one. */
#define PROGRAMS_MOST 1024
#define OTHER_PROGRAMS "[other]"

/* The processes of one name within this interval. A fork is a run of its parent's program until it
 * calls exec, which takes the run back: so `runs` and `forks` can be negative. */
struct program_record {
    const char *name;
    int32_t runs;
    int32_t forks;   /* new processes that have not called exec */
    uint32_t spawns; /* new processes that became this program at their first exec */
    bool incomplete; /* runs of any program may have gone unrecorded */
    /* Of the runs that ended, and whose start was seen. */
    uint32_t ended;
    uint64_t life_ns;
    uint64_t longest_ns;
    const char *longest_command; /* or empty */
    bool varied;                 /* their command lines differ */
    /* The time that it slept while the target waited for it, from periodic looks. */
    uint64_t waited_ns;
    const char *waiter;
    bool in_sequence; /* the waiter starts children one after another */
};

/* The command line or title of this thread's process; empty if it could not be read. */
struct command_record {
    uint32_t thread;
    const char *text;
};

struct tick_record {
    uint64_t elapsed_ns;  /* since the start */
    uint64_t interval_ns; /* the time measured since the last tick, which leaves out pauses */
    uint64_t delay_ns;
    uint64_t lost;
    uint64_t dropped;
    uint64_t throttled;
    uint32_t threads_total; /* alive at some time in the interval, transient ones aside */
    uint32_t threads_covered;
    uint64_t resident_bytes; /* 0 if unknown */
    bool paused;
    double duty;                /* the share of the time with samplers on */
    double overhead_percent;    /* the estimated slowdown of the target */
    double own_samples_percent; /* of the leading samples, those of the sampler's own work */
    struct outside_limits outside;
};

struct end_record {
    bool target_gone;
    int32_t exit_code;            /* a launched command's own, or 128+signal; -1 if there is none */
    uint64_t peak_resident_bytes; /* of that command's largest process; 0 if unknown */
};

struct record {
    enum record_type type;
    union {
        struct run_record run;
        struct event_record event;   /* EVENT; EVENT_REMOVED sets only `id` */
        struct metric_record metric; /* METRIC; METRIC_REMOVED sets only `name` */
        struct sampling_record sampling;
        struct notice_record notice;
        struct module_record module;
        struct function_record function;
        struct stack_record stack;
        struct object_record object;
        struct thread_record thread;
        struct sample_record sample;
        struct wait_record wait;
        struct link_record link;
        struct wait_end_record wait_end;
        struct access_record access;
        struct syscall_record syscalls;
        struct growth_record growth;
        struct retained_record retained;
        struct counts_record counts;
        struct total_record total;
        struct subtotal_record subtotal;
        struct program_record program;
        struct command_record command;
        struct renamed_record renamed;
        struct tick_record tick;
        struct end_record end;
    };
};

struct record_sink {
    void (*take)(void *context, const struct record *record);
    void *context;
};
