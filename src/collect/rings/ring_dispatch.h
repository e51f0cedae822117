/* Acts on ring records: follows births, deaths and names, and passes samples and mappings on. */
#pragma once

#include "collect/links/links.h"
#include "collect/memory/fault_period.h"
#include "collect/syscalls/syscall_tracer.h"
#include "collect/tasks/target_state.h"
#include "collect/waits/waits.h"

/* What the rings delivered within one interval. */
struct ring_activity {
    uint64_t dropped;
    uint64_t throttled;
    uint64_t switches;
    uint64_t migrations;
    bool switches_lost;
    uint64_t leading_samples;
    uint64_t sampled_exits;  /* of threads that were born in the run, and sampled */
    struct mode_split split; /* of their periods */
};

struct dispatcher {
    struct target_state *target;
    struct wait_tracker *waits;
    struct syscall_tracer *syscalls;
    struct link_tracker *links;
    struct ring_activity activity;
    struct fault_period faults;
    struct map estimates; /* thread (0: idle) and event → summed periods, for rows from samples */
    bool overflowed;      /* a ring was full since losses were last taken */
    uint64_t lost;        /* over the run, from LOST records */
    uint64_t lost_reported;
    uint64_t task_records; /* over the run */
    uint64_t wakeup_records;
};

/* Reads every ring. */
void dispatch_rings(struct dispatcher *dispatcher);
/* How many records the kernel has lost since the last call. */
uint64_t dispatch_take_lost(struct dispatcher *dispatcher);
