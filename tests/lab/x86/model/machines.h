/* The CPUs that the model can stand for, as tables. Each table ends with a row of zeros. */
#pragma once

#include <linux/bits.h>
#include <linux/perf_event.h>

#include "rates.h"

#define MAX_CORE_TYPES 2

/* A set of counters has the driver's layout: general ones, then fixed ones, then the metrics. */
#define GENERAL_COUNTERS GENMASK_ULL(31, 0)
#define FIXED_COUNTER(n) BIT_ULL(32 + (n))
#define METRIC_COUNTER(n) BIT_ULL(48 + (n))

#define CONFIG_SLOTS 0x400
#define CONFIG_MEM_LOADS 0x1cd
#define CONFIG_MEM_LOADS_AUX 0x8203

struct raw_event {
    u64 config;
    enum quantity quantity;
};

/* Events whose config, under the mask, lies from first to last may use only these counters. */
struct constraint {
    u64 mask;
    u64 first;
    u64 last;
    u64 counters;
};

struct sysfs_file {
    const char *name;
    const char *text;
};

enum pebs {
    PEBS_NONE,
    PEBS_FOUR_COUNTERS, /* only the first four general counters are precise */
    PEBS_ALL_COUNTERS,
};

struct core_type {
    const char *pmu_name;
    int general_counters;
    int width;    /* slots in a cycle */
    int slowdown; /* divides every rate but those of cycles and slots */
    enum pebs pebs;
    bool counts_sibling_slots;
    bool has_any_thread;
    bool has_metrics;
    bool has_last_level_events;
    u64 config_mask;
    u64 load_latency_config;
    u64 store_config;
    u64 generic[PERF_COUNT_HW_MAX]; /* the config of each generic event, or 0 */
    const struct raw_event *raw_events[2];
    const struct constraint *constraints;
    const struct constraint *precise_constraints;
    const struct sysfs_file *formats[2];
    const struct sysfs_file *events[2];
    const struct sysfs_file *caps;
};

/* With two types of core, the first half of the CPUs are of the first. */
struct machine {
    const char *name;
    int core_type_count;
    struct core_type core_types[MAX_CORE_TYPES];
};

/* The machine that this guest stands for. */
extern const struct machine *machine;

const struct machine *machine_find(const char *name);
int machine_core_type_of(int cpu);
