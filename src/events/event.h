/* One event as the user named it, and what the kernel must be asked for. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/measure/measure.h"
#include "base/os/cpuset.h"

enum {
    MOST_CORE_TYPES = 8
};

enum event_source {
    SOURCE_PERF,
    SOURCE_USER_TIME, /* task-clock, split by the collector */
    SOURCE_SYSTEM_TIME,
    /* Counted from SWITCH records, where the kernel's own counters would read 0. */
    SOURCE_SWITCH_RECORDS,
    SOURCE_MIGRATION_RECORDS,
    SOURCE_CORE_TYPE_PART, /* what another event counts on one core type */
};

enum event_reach {
    REACH_THREAD,    /* counts wherever a thread runs; on hybrid CPUs, through one part each */
    REACH_SOME_CPUS, /* exists on some core types only, so time elsewhere must not scale it */
    REACH_PACKAGE,   /* uncore: opened on each part's CPUs, never on a thread; the parts add up */
};

/* The event on one PMU. */
struct event_part {
    struct perf_event_attr attr; /* identity and privilege bits only; the opener adds the rest */
    const struct cpuset *cpus;   /* NULL: all */
    bool bound;                  /* opened on the one CPU in `cpus`, even to follow a thread */
    bool needs_slots;            /* an Intel top-down event: it opens only behind `slots` */
    bool needs_load_aux;         /* it gives data sources only behind `mem-loads-aux` */
};

struct event {
    uint32_t id; /* from 1, never reused */
    const char *name;
    const char *canonical;
    const char *unit; /* empty for a plain count */
    double scale;     /* units for each raw count */
    enum event_source source;
    enum event_reach reach;
    struct event_part *parts;
    size_t part_count;
    const struct cpuset *core_type; /* the CPUs of a core type's clock or part; else NULL */
    const struct event *whole;      /* what it is a part of, or NULL */

    enum measure_status status; /* OK, or why it is not opened */
    const char *reason;         /* never NULL */
    bool user_only;
    bool hardware; /* competes for a core PMU's counters */
    bool hidden;
};

/* Whether a sampler must follow `mem-loads-aux` in a group. If so, `leader` is that event, which
 * only counts, and takes over the pinning from `sampler`. */
bool event_part_split_load_aux(struct event_part *sampler, struct event_part *leader);
