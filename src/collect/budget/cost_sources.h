/* What each kind of event set costs the target, and how far it may be thinned.
 *
 * To put a new kind of set under the budget, add a row to `cost_sources`. Its switches and records
 * are then counted into the estimate. If `least_duty` is below 1, the set is also disabled between
 * random windows whenever it does not fit the budget. Whatever reads its samples must then go by
 * their periods, which arrive multiplied by the weight of their window, or by event_set_weight. */
#pragma once

#include "collect/descriptors/event_sets.h"

/* A cost has a part that varies little between machines, and a part that programs a timer or
 * raises an interrupt. That part is up to 30 times dearer in a VM, so it is measured. */
struct unit_cost {
    double ns;
    double timers; /* in units of starting and cancelling one timer */
};

struct cost_source {
    const char *name; /* for notices: "samples" */
    bool (*owns)(const struct event_set_config *config);
    struct unit_cost per_switch; /* for each of its events, when their thread leaves a CPU */
    struct unit_cost per_birth;  /* for each event that a new thread inherits */
    struct unit_cost per_record; /* with perftop's own work on it, which competes for the CPUs */
    double least_duty;           /* 1: it is never thinned */
};

enum {
    COST_SOURCES_MOST = 16,
    INHERIT_NS = 1500, /* to copy an event into a new thread, and to free it */
};

#define WAKE_UP_TIMERS 0.4 /* the interrupt with which a ring wakes its reader */

/* The first row that owns a set applies to it. The last row owns every set. */
const struct cost_source *cost_sources(size_t *count);
size_t cost_source_of(const struct event_set_config *config);

/* What a sample costs on top of its row's `per_record` if it holds a call chain or a stack. */
double cost_of_callers_ns(const struct event_set_config *config);
/* What a sampled tracepoint costs on top of `per_birth`: the kernel looks it up for each copy. */
double cost_of_tracepoint_ns(const struct event_set_config *config);
/* Times the starting and cancelling of a timer on this machine. It takes well under 1 ms. */
double cost_measure_timer_ns(void);
