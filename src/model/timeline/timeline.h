/* A run in order of time: each sample and wait, and each interval's counts. The model keeps it only
 * when asked to. Every table is bounded, and one that fills up gets coarser instead of ending
 * early. Times are nanoseconds since the start. */
#pragma once

#include "base/measure/wait_reason.h"
#include "base/vec.h"
#include "model/snapshot.h"

enum {
    TIMELINE_MOST_SAMPLES = 1000000,
    TIMELINE_MOST_WAITS = 200000,
    TIMELINE_MOST_THREADS = 20000,
    TIMELINE_MOST_COUNTERS = 64,
    TIMELINE_MOST_POINTS = 10000, /* of one counter */
};

struct timeline_thread {
    int32_t pid;
    int32_t tid;
    const char *name; /* its last */
    bool transient;
    uint64_t exited_ns; /* the end of its last interval, or 0 if it lives on */
};

struct timeline_sample {
    uint64_t ns;
    uint64_t period;
    uint32_t thread; /* an index into `threads` */
    uint32_t stack;  /* see stack_frames */
    uint32_t event;
    uint32_t cpu_plus_one; /* 0 if unknown */
};

enum wait_extent {
    EXTENT_WHOLE,
    EXTENT_PART, /* its beginning or its end was not seen, so it lasted longer */
    EXTENT_SUM,  /* the times are an interval's, in which the thread waited for `blocked_ns` */
};

struct timeline_wait {
    uint64_t began_ns;
    uint64_t ended_ns;
    uint64_t blocked_ns; /* for EXTENT_SUM */
    uint32_t thread;
    uint32_t stack;
    uint32_t count; /* the waits that it stands for */
    uint32_t cpu_plus_one;
    enum wait_reason reason;
    enum wait_extent extent;
};

struct timeline_point {
    uint64_t ns;
    double gain; /* since the point before */
};

struct timeline_counter {
    uint32_t event; /* 0 for resident memory */
    uint64_t gaps;  /* the intervals in which it was not measured, once it had been */
    VEC(struct timeline_point) points;
};

struct timeline {
    VEC(struct timeline_thread) threads; /* the first stands for unknown ones, and the excess */
    VEC(struct timeline_sample) samples; /* of whichever event was leading */
    VEC(struct timeline_wait) waits;
    VEC(struct timeline_counter) counters;
    uint64_t start_ns; /* of the last zeroing, or 0 */
    uint64_t end_ns;
    uint64_t stride;        /* one sample in this many is kept, at random */
    uint64_t least_wait_ns; /* shorter waits are left out */
    bool untimed;           /* samples came without times, and are spread over their intervals */
};

/* The summary whose timeline, names and stacks go together: this one, or of repeated runs the
 * first. */
const struct snapshot *timeline_run(const struct snapshot *summary);
/* NULL unless this is the summary of one run, and model_keep_timeline was called. */
const struct timeline *timeline_of(const struct snapshot *summary);
