/* Cheap signs of what a target is doing, from a few small files in /proc. They cost the target
 * nothing, and only decide what evidence to gather: no figure that is shown comes from them. */
#pragma once

#include "collect/tasks/tasks.h"

/* Over the time since the last look. In a large target, some threads stand for the rest. */
struct signs {
    double cpus;              /* how many it kept busy */
    double kernel_share;      /* of its CPU time, from 0 to 1; 0 if it used too little to tell */
    double switches_per_s;    /* how often its threads were given a CPU */
    double births_per_s;      /* of threads and processes */
    bool flushes;             /* most of its switches are waits for its own writes to a disk */
    bool memory_rises;        /* see process_sizes.h */
    bool several_threads;     /* are alive, in any of its processes */
    unsigned busy_threads;    /* running or ready to, nearly all of the time */
    unsigned waiting_threads; /* the others, but for idle main threads and helpers */
    double overhead_limit;    /* the slowdown that measuring may cause, or INFINITY */
};

/* What is carried from one look to the next. A zeroed one is ready. */
struct sign_reader {
    uint64_t looked_ns;
    uint32_t last_serial;
    struct mode_split accounted;
    uint64_t written_bytes;
    double recent_kernel_ns; /* these two fade from look to look */
    double recent_cpu_ns;
    uint64_t processes; /* a hash of those that the sum is of */
    size_t next_thread;
};

/* False for the first look, which has nothing to compare with. */
bool signs_read(struct sign_reader *reader, struct tasks *tasks, struct signs *signs);
/* Adds the CPU time of the last `seconds`, and returns the sign `kernel_share`. */
double signs_kernel_share(struct sign_reader *reader, struct mode_split gain, double seconds);
