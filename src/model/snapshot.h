/* A snapshot: everything known at one tick. It is immutable and reference-counted, so any thread
 * may read it. A figure that was not measured is NAN. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/measure/evidence_kind.h"
#include "base/measure/language.h"
#include "base/measure/margin.h"
#include "base/measure/measure.h"
#include "model/classify/code_origin.h"
#include "model/classify/known_event.h"

enum span {
    SPAN_INTERVAL,
    SPAN_TOTAL, /* since the start, or since the last zeroing */
    SPAN_COUNT,
};

enum {
    TREND_LENGTH = 120
};

/* Recent intervals, oldest first. */
struct trend {
    const float *values;
    size_t count;
};

struct event_figures {
    double count; /* scaled for multiplexing */
    double margin;
    double raw;
    double enabled_ns;
    double running_ns;
    double coverage;
    enum measure_status status;
    bool low_coverage; /* too little was measured to trust the estimate */
};

struct snapshot_event {
    uint32_t id;
    const char *name;
    const char *canonical;
    enum known_event known;
    struct unit unit;
    const char *reason;
    bool user_only;
    bool hardware;
    bool hidden;
    bool fractional;
    bool from_samples;          /* its counts are sums of periods, and so estimates */
    bool sampled;               /* functions have a count of it */
    bool removed;               /* no longer counted; the summary keeps what it had */
    double seconds[SPAN_COUNT]; /* how long it was counted: the divisor for its rate */
    struct event_figures figures[SPAN_COUNT];
    double lifetime_count; /* since the start, whatever was zeroed: it never falls */
    double stddev;         /* of the total count over repeated runs; else NAN */
    struct trend rates;
};

struct snapshot_metric {
    const char *name;
    const char *set;
    const char *label;
    const char *help;
    enum metric_unit unit;
    double value[SPAN_COUNT];
    double margin[SPAN_COUNT];
    bool partial[SPAN_COUNT];
    bool low_coverage[SPAN_COUNT];
    bool measurable; /* every input is being counted, so it deserves a place on the screen */
    bool user_only;
    bool from_samples;  /* an input is */
    const char *reason; /* why it is not measurable */
    double stddev;      /* of the total value over repeated runs; else NAN */
    struct trend values;
};

/* A metric that functions have, because each of its inputs is sampled. */
struct function_metric {
    const char *name;
    const char *label;
    const char *help;
    enum metric_unit unit;
};

/* One interval of a thread's timeline, in percent; the rest of 100 is unknown. */
struct timeline_slice {
    uint8_t running;
    uint8_t runqueue;
    uint8_t blocked;
};

struct snapshot_thread {
    uint32_t id; /* stable across snapshots */
    int32_t pid;
    int32_t tid;
    const char *name;
    const char *command; /* its process's command line or title; NULL if it was not read */
    char state;
    bool exited;
    bool in_interval;                 /* false once it had exited before this interval */
    const double *counts[SPAN_COUNT]; /* one for each of the snapshot's events */
    double values[THREAD_VALUE_COUNT][SPAN_COUNT];
    const struct timeline_slice *timeline; /* oldest first; with off-CPU measurement */
    size_t timeline_length;
};

struct program_figures {
    double runs;    /* those that began, or were first met, in the span */
    double started; /* the new processes among them */
    double ended;
    double life_ns;   /* of those that ended */
    double waited_ns; /* an estimate of how long it slept while the target waited for it */
};

enum {
    PROGRAM_NAME_SIZE = 32
};

/* The processes of one name, however short. All but `figures` is about the total span. */
struct snapshot_program {
    char name[PROGRAM_NAME_SIZE];
    char waiter[PROGRAM_NAME_SIZE];
    struct program_figures figures[SPAN_COUNT];
    double longest_ns;
    const char *longest_command; /* or NULL */
    bool varied;                 /* its runs' command lines differ */
    bool spawned;                /* by fork and exec, and not by fork alone */
    bool in_sequence;            /* its waiter starts children one after another */
};

/* A child that never ends, is the only one, or was restarted once and has stayed up since, may be
 * a service that its parent looks after. */
static inline bool program_holds_up_target(const struct snapshot_program *program)
{
    const struct program_figures *total = &program->figures[SPAN_TOTAL];
    return program->in_sequence &&
           (total->ended > 1 || (total->ended > 0 && total->waited_ns <= 3 * total->life_ns));
}

struct snapshot_cpu {
    uint32_t cpu;
    bool online;
    const double *counts[SPAN_COUNT];
};

struct sampling_figures {
    uint64_t samples; /* of the leading event */
    uint64_t lost;
    uint64_t dropped;
    uint64_t throttled;
};

/* What measuring costs the target: means over the span's time. */
struct overhead_figures {
    double percent;             /* the estimated slowdown */
    double duty;                /* the share of the time with samplers on */
    double own_samples_percent; /* of the leading samples, those of the sampler's own work */
};

struct snapshot_notice {
    const char *key;
    const char *text;
};

struct module {
    uint32_t id;
    const char *path;
    const char *name; /* the path's last part */
    const char *build_id;
    bool kernel;
};

struct function {
    uint32_t id; /* the stream's, stable for the whole run */
    bool inlined;
    bool nameless;
    enum code_origin origin;
    const char *name;
    const struct module *module;
    uint64_t start;
    const char *file; /* where it is defined, or empty */
    uint32_t line;    /* of its definition, or 0 */
    enum language language;
};

struct snapshot {
    uint64_t sequence; /* 1 for the first tick */
    uint64_t unix_ns;
    double elapsed_s;
    double seconds[SPAN_COUNT]; /* the time measured */
    double delay_s;
    bool paused;
    bool ended;            /* the last of the run, made at its END: the summary */
    uint32_t runs;         /* with repeated runs, how many the figures are the mean of; else 0 */
    double seconds_stddev; /* of the time measured, over those runs */

    enum target_scope scope;
    const char *command;
    const char *tag; /* empty for none */
    const char *cpu_model;
    uint32_t machine_cpus;
    const int32_t *pids;
    size_t pid_count;
    bool target_gone;
    int32_t exit_code; /* -1 if there is none */
    uint32_t threads_total[SPAN_COUNT];
    uint32_t threads_covered[SPAN_COUNT];
    uint64_t resident_bytes;            /* 0 if unknown */
    const struct target_memory *memory; /* see memory_of */
    struct outside_limits outside[SPAN_COUNT];

    const struct snapshot_event *events;
    size_t event_count;
    const struct snapshot_metric *metrics;
    size_t metric_count;
    const struct snapshot_thread *threads; /* by rising id */
    size_t thread_count;
    const double *unattributed[SPAN_COUNT];
    double lifetime_values[THREAD_VALUE_COUNT]; /* of all threads since the start: never falls */
    const struct snapshot_program *programs;
    size_t program_count;
    bool runs_counted; /* false in older recordings, and over repeated runs */
    bool
        runs_incomplete[SPAN_COUNT]; /* records were lost, so the programs' runs are lower bounds */
    const struct snapshot_cpu *cpus;
    size_t cpu_count;
    const struct snapshot_notice *notices;
    size_t notice_count;

    const struct snapshot_event *leading; /* the sampled event, or NULL */
    uint64_t sample_frequency;
    uint64_t sample_period;
    bool samples_user_only;
    bool sample_precision_known;
    uint32_t sample_precision;  /* 0 for none, or if it is not known */
    enum call_graph call_graph; /* these two are what was asked for */
    bool off_cpu;
    bool thread_times; /* threads have their queued and blocked time, even without `off_cpu` */
    /* Sets of enum evidence_kind: all that there is, and the part that perftop turned on by itself
     * at some time. That part has no place in exports and diffs. */
    uint32_t evidence;
    uint32_t automatic;
    double evidence_seconds[EVIDENCE_COUNT][SPAN_COUNT]; /* how long each was gathered */
    bool waits_estimated; /* their times by stack come from polling /proc, and counts are NAN */
    bool waits_thinned;   /* some waits stand for others, so their times by stack are estimates */
    /* How long queued and blocked time was measured: the divisor for its shares. */
    double off_cpu_seconds[SPAN_COUNT];
    const struct snapshot_event *data_event; /* or NULL */
    struct sampling_figures sampling[SPAN_COUNT];
    struct sampling_figures lifetime_sampling; /* since the start, across zeroing and events */
    struct overhead_figures overhead[SPAN_COUNT];
    const struct function_metric *function_metrics;
    size_t function_metric_count;
};

static inline bool snapshot_has(const struct snapshot *snapshot, enum evidence_kind kind)
{
    return evidence_in(snapshot->evidence, kind);
}

/* Whether its threads have their queued and blocked time. */
static inline bool snapshot_has_times(const struct snapshot *snapshot)
{
    return snapshot->thread_times || snapshot->off_cpu;
}

const struct snapshot *snapshot_retain(const struct snapshot *snapshot);
void snapshot_release(const struct snapshot *snapshot); /* NULL is fine */

/* The memory that only this snapshot holds. */
size_t snapshot_size(const struct snapshot *snapshot);

/* Indexes, or -1. An event is found by its name or its canonical name. */
ptrdiff_t snapshot_find_event(const struct snapshot *snapshot, const char *name);
ptrdiff_t snapshot_find_metric(const struct snapshot *snapshot, const char *name);
ptrdiff_t snapshot_find_thread(const struct snapshot *snapshot, uint32_t id);
/* The main thread of the first process that the user named; failing that, the first of all, which
 * is only the first to have been reported. NULL if there is none. */
const struct snapshot_thread *snapshot_main_thread(const struct snapshot *snapshot);
/* The event that counts CPU time in nanoseconds, which may be a hidden one. */
ptrdiff_t snapshot_find_clock(const struct snapshot *snapshot);
/* NULL if no run of it was counted. */
const struct snapshot_program *snapshot_program(const struct snapshot *snapshot, const char *name);
/* NULL for an unknown id. */
const struct function *snapshot_function(const struct snapshot *snapshot, uint32_t id);
/* The text of the notice with this key, or NULL. */
const char *snapshot_notice(const struct snapshot *snapshot, const char *key);

/* Whether the times of waits by stack are estimates, for either reason. */
static inline bool snapshot_estimates_waits(const struct snapshot *snapshot)
{
    return snapshot->waits_estimated || snapshot->waits_thinned;
}

/* Whether a table of this span lists the event: not if hidden, or removed and without figures. */
bool snapshot_lists_event(const struct snapshot_event *event, enum span span);
/* Why the event has no count in this span, or only a partial one. Empty if nothing is amiss. */
const char *snapshot_event_flaw(const struct snapshot *snapshot, const struct snapshot_event *event,
                                enum span span);
/* An event's count per second. */
double snapshot_rate(const struct snapshot_event *event, double count, enum span span);

/* Whether a metric rests on an event, itself or through other metrics. */
bool snapshot_metric_uses(const struct snapshot *snapshot, size_t metric, size_t event);
/* A metric over one row's `counts`: a thread's, a process's, a CPU's or the unattributed. */
double snapshot_evaluate(const struct snapshot *snapshot, size_t metric, const double *counts,
                         enum span span);
