/* What the planner asks of the kernel: trials on perftop itself. kernel/probe.h supplies them.
 * Any thread may call these. */
#pragma once

#include "base/error.h"
#include "events/event.h"

struct probe_member {
    struct event_part part;
    bool leads;    /* starts a group; the members after it join that group */
    bool flexible; /* in a run, its group is not pinned, and so waits for those of whole CPUs */
};

enum probe_outcome {
    PROBE_REFUSED, /* an open failed */
    PROBE_STARVED, /* a group opened, but was given no counters */
    PROBE_SILENT,  /* it ran, but the first member counted nothing */
    PROBE_COUNTING,
};

struct counter_census {
    size_t free;    /* of other pinned events */
    size_t working; /* of those, how many the kernel hands out before the first dead one */
};

struct prober {
    void *context;
    /* Opens one group and closes it again, on a CPU if `per_cpu`. Returns 0 or an errno. */
    int (*open)(void *context, const struct probe_member *members, size_t count, bool per_cpu);
    /* Puts the groups, all of one core PMU, on the counters at once and does a little work. */
    enum probe_outcome (*run)(void *context, const struct probe_member *members, size_t count);
    /* Fills the counters with copies of one event, and sees which of them count. */
    struct counter_census (*fill)(void *context, const struct event_part *part);
    /* Words a refusal, with its remedy. */
    void (*explain)(void *context, int error_number, bool per_cpu, struct error *err);
};
