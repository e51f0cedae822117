/* Tries a revision's hardware groups and samplers on the counters, one core PMU at a time. */
#pragma once

#include "events/planner/revision.h"

/* A machine without a core PMU is planned as if it had one. */
size_t planner_core_count(const struct planner *planner);
/* A part's `cpus` identifies its core PMU. */
const struct cpuset *planner_core_cpus(const struct planner *planner, size_t core);
bool part_is_on(const struct event_part *part, const struct cpuset *cpus);

enum trial_flags {
    TRIAL_BESIDE_ALL = 1, /* not only beside what is pinned */
    TRIAL_FLEXIBLE = 2,   /* groups are not pinned for the trial */
};

/* Whether `extra`, which may be NULL, runs beside what is pinned on one core PMU. */
bool trial_runs(const struct planner *planner, const struct cpuset *cpus,
                const struct plan_group *extra, unsigned flags);
/* On every core PMU: all groups at once, or each in its turn. */
bool trial_all_run(const struct planner *planner, unsigned flags);
bool trial_each_runs(const struct planner *planner, unsigned flags);
