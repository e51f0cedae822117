/* The events that the kernel names the same on every CPU, with perf's and PAPI's spellings. */
#pragma once

#include "events/event.h"
#include "events/machine.h"

enum {
    GENERIC_NAME_SIZE = 32,
    GENERIC_DESCRIPTION_SIZE = 64,
    GENERIC_ALIASES = 4,
    SW_BPF_OUTPUT = 10, /* these two are newer than some supported kernel headers */
    SW_CGROUP_SWITCHES = 11,
};

/* The generic events that the planner treats specially, as bits. The kernel numbers hardware and
 * software events separately, so the software ones take the upper half. */
enum event_kind {
    KIND_CYCLES = 1 << PERF_COUNT_HW_CPU_CYCLES,
    KIND_INSTRUCTIONS = 1 << PERF_COUNT_HW_INSTRUCTIONS,
    KIND_CACHE_MISSES = 1 << PERF_COUNT_HW_CACHE_MISSES,
    KIND_BRANCHES = 1 << PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
    KIND_BRANCH_MISSES = 1 << PERF_COUNT_HW_BRANCH_MISSES,
    KIND_REF_CYCLES = 1 << PERF_COUNT_HW_REF_CPU_CYCLES,
    KIND_CPU_CLOCK = 1 << 16,
    KIND_TASK_CLOCK = KIND_CPU_CLOCK << PERF_COUNT_SW_TASK_CLOCK, /* user and system time too */
    KIND_SWITCHES = KIND_CPU_CLOCK << PERF_COUNT_SW_CONTEXT_SWITCHES,
    KIND_MIGRATIONS = KIND_CPU_CLOCK << PERF_COUNT_SW_CPU_MIGRATIONS,
    KIND_MAJOR_FAULTS = KIND_CPU_CLOCK << PERF_COUNT_SW_PAGE_FAULTS_MAJ,
    KIND_DUMMY = KIND_CPU_CLOCK << PERF_COUNT_SW_DUMMY,
    KIND_CGROUP_SWITCHES = KIND_CPU_CLOCK << SW_CGROUP_SWITCHES,
    ANY_CLOCK = KIND_CPU_CLOCK | KIND_TASK_CLOCK,
    ANY_IPC_INPUT = KIND_CYCLES | KIND_INSTRUCTIONS,
    ANY_SCHEDULING = KIND_SWITCHES | KIND_MIGRATIONS | KIND_CGROUP_SWITCHES,
};

struct generic_event {
    char name[GENERIC_NAME_SIZE];
    uint32_t type;
    enum event_source source;
    uint64_t config;
    char description[GENERIC_DESCRIPTION_SIZE];
    const char *aliases[GENERIC_ALIASES]; /* padded with NULL */
};

/* Counts up from 0; false past the last. */
bool generic_at(size_t index, struct generic_event *out);
bool generic_by_name(const char *name, struct generic_event *out);
bool generic_by_config(uint32_t type, uint64_t config, struct generic_event *out);

/* Between a generic event and the raw code that the architecture fixes for it. */
bool generic_by_code(enum cpu_vendor vendor, uint64_t code, struct generic_event *out);
bool generic_code(enum cpu_vendor vendor, const struct generic_event *event, uint64_t *code);
