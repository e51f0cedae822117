/* What a plan is made from, and what it holds. See plan.h. */
#pragma once

#include "base/error.h"
#include "events/event.h"
#include "events/machine.h"

enum {
    PLAN_MAX_EVENTS = 64,
    PLAN_MAX_GROUP = 16,
    PLAN_MAX_SAMPLERS = 8,
};

struct prober; /* tries events: see kernel/probe.h */

/* Strings are as the user typed them. */
struct plan_request {
    const char *const *event_lists; /* each -e; none means the default set */
    size_t event_list_count;
    bool first_list_saved; /* from the settings, where a default event asks for no column */
    const char *const *metric_sets; /* each -M */
    size_t metric_set_count;
    const char *const *metrics; /* each NAME=FORMULA */
    size_t metric_count;
    const char *const *user_sets; /* each SET=METRIC,METRIC..., naming built-in or own metrics */
    size_t user_set_count;
    const char *const *own_metrics; /* each NAME=FORMULA, shown only when a set names it */
    size_t own_metric_count;
    const char *const *gates; /* formulas whose events must be counted too */
    size_t gate_count;
    const char *sample_event; /* NULL: cycles, else cpu-clock */
    bool no_sample;
    uint64_t frequency; /* 0: the default */
    uint64_t period;    /* 0: sample by frequency */
    bool data;          /* sample data addresses too */
    bool per_cpu;       /* the target is CPUs or a cgroup, not threads */
};

struct plan_member {
    const struct event *event; /* NULL once removed */
    struct event_part part;
    bool padding; /* has no event, and is opened only to sit on a dead counter */
};

/* Opened together, the first member leading. Only hardware events share a group. A group is never
 * rebuilt, which would disturb its counts: members only drop out, and a removed leader stays open
 * until the last has gone. */
struct plan_group {
    uint32_t id; /* from 1, never reused */
    bool hardware;
    bool rows_only;   /* for threads' rows of events whose totals come from their samplers */
    bool nearly_fits; /* of the groups with this mark, all but one run at once */
    struct plan_member members[PLAN_MAX_GROUP];
    size_t member_count;
};

enum sampler_role {
    SAMPLER_LEADING,
    SAMPLER_COLUMN, /* gives functions a count of its event; needs no call graph */
    SAMPLER_DATA,   /* its attributes ask for the address, and weight and source if there are any */
};

struct plan_sampler {
    uint32_t id; /* from 1; a sampler that changes gets a new one */
    enum sampler_role role;
    const struct event *event; /* one of the plan's, perhaps hidden and in no group */
    /* With `freq`, the period or frequency, `precise_ip` and `pinned` filled in. */
    const struct event_part *parts;
    size_t part_count;
    bool user_only;
    bool counts; /* it gives its event's total, so the event takes no second counter */
};

struct plan_metric {
    const char *name;
    const char *set;
    const char *label;
    const char *help;
    enum metric_unit unit;
    const char *formula;
    const uint32_t *inputs; /* for each of the formula's names, an event id or 0 */
    size_t input_count;
};

struct plan_notice {
    const char *key; /* "hardware" says why hardware figures are absent */
    const char *text;
};

/* What the kernel and the user's privileges allow. */
struct plan_abilities {
    bool kernel_mode; /* else every open needs exclude_kernel */
    bool lost_counts; /* PERF_FORMAT_LOST, since Linux 6.0 */
};

/* How far a plan gives way to other users of the counters. */
enum pmu_sharing {
    SHARING_NONE,
    SHARING_SINGLE_EVENTS, /* no groups, and no optional hardware column but those for IPC */
    SHARING_NO_COLUMNS,    /* nor those */
    SHARING_LEVELS,
};

/* What measuring has shown, which no trial can. */
struct plan_conditions {
    enum pmu_sharing sharing;
    bool count_apart; /* samplers were throttled or left threads out, so they give no totals */
};

/* Valid until the plan next changes, but an event keeps its address for as long as the plan. */
struct plan_view {
    const struct event *const *events; /* in display order */
    size_t event_count;
    const struct plan_group *groups;
    size_t group_count;
    const struct plan_sampler *samplers; /* the leading one first */
    size_t sampler_count;
    const struct plan_metric *metrics; /* each after those that it uses */
    size_t metric_count;
    const struct plan_notice *notices;
    size_t notice_count;
    /* A plain task-clock, always counted, as the only member of the first group. It is a hidden
     * event unless the user lists it. */
    const struct event *clock;
    bool fits; /* all hardware groups and samplers can be on the counters at once */
    struct plan_abilities abilities;
    struct plan_conditions conditions;
};
