/* Encodings and constraints follow arch/x86/events in Linux 6.12, and the vendors' event lists. */
#include "machines.h"

#include <linux/cpumask.h>
#include <linux/string.h>

/* A constraint on one whole encoding, whatever its any-thread bit; and on a range of event codes.
 */
#define EXACTLY(config, counters)                                                                  \
    {                                                                                              \
        0xffdfffff, config, config, counters                                                       \
    }
#define CODES(first, last, counters)                                                               \
    {                                                                                              \
        0xff, first, last, counters                                                                \
    }
#define METRIC(n) EXACTLY(0x8000 + ((n) << 8), METRIC_COUNTER(n))
#define INTEL_FIXED                                                                                \
    EXACTLY(0xc0, FIXED_COUNTER(0) | GENERAL_COUNTERS),                                            \
        EXACTLY(0x3c, FIXED_COUNTER(1) | GENERAL_COUNTERS), EXACTLY(0x300, FIXED_COUNTER(2))
#define INTEL_GENERIC                                                                              \
    {                                                                                              \
        0x3c, 0xc0, 0x4f2e, 0x412e, 0xc4, 0xc5, 0x13c, 0, 0, 0x300                                 \
    }

// clang-format off
static const struct raw_event intel_events[] = {
    {0x3c, CYCLES}, {0x13c, CYCLES}, {0x300, CYCLES}, {0x23c, ALONE_CYCLES},
    {0xc0, INSTRUCTIONS}, {0x100, INSTRUCTIONS}, {0x1c0, INSTRUCTIONS}, {0x200, CYCLES},
    {0x4f2e, CACHE_REFERENCES}, {0x412e, CACHE_MISSES}, {0xc4, BRANCHES}, {0xc5, BRANCH_MISSES},
    {0x81d0, LOADS}, {0x82d0, STORES}, {0},
};

static const struct raw_event skylake_events[] = {
    {0x20003c, CYCLES}, {0x20013c, CYCLES}, {0x200200, CYCLES},
    {0x10e, ISSUED_UOPS}, {0x2c2, RETIRING}, {0x19c, FRONTEND_BOUND},
    {0x10d, RECOVERY_CYCLES}, {0x100010d, RECOVERY_CYCLES},
    {0x20010d, CORE_RECOVERY_CYCLES}, {0x120010d, CORE_RECOVERY_CYCLES},
    {0x1cd, LOADS}, {0x151, L1_MISSES}, {0x8d1, L1_MISSES}, {0xe08, TLB_MISSES}, {0},
};

static const struct raw_event golden_cove_events[] = {
    {0x400, SLOTS}, {0x1a4, SLOTS}, {0x8000, RETIRING}, {0x8100, METRIC_BAD_SPECULATION},
    {0x8200, METRIC_FRONTEND_BOUND}, {0x8300, BACKEND_BOUND}, {0x8400, HEAVY_OPERATIONS},
    {0x8500, MISPREDICT_SLOTS}, {0x8600, FETCH_LATENCY}, {0x8700, MEMORY_BOUND},
    {0x10ad, DROPPED_UOPS}, {0x2c2, RETIRING}, {0x2a4, BACKEND_BOUND}, {0x4a4, BAD_SPECULATION},
    {0x1cd, LOADS}, {0x2cd, STORES}, {0x8203, NOTHING},
    {0xe124, L1_MISSES}, {0x8d1, L1_MISSES}, {0xe12, TLB_MISSES}, {0},
};

static const struct raw_event gracemont_events[] = {
    {0xc2, RETIRING}, {0x73, BAD_SPECULATION}, {0x71, FRONTEND_BOUND}, {0x74, BACKEND_BOUND},
    {0x5d0, LOADS}, {0x6d0, STORES}, {0xe08, TLB_MISSES}, {0xff00003c, NOTHING}, {0},
};

static const struct raw_event zen_events[] = {
    {0x76, CYCLES}, {0xc0, INSTRUCTIONS}, {0xff60, CACHE_REFERENCES}, {0x964, CACHE_MISSES},
    {0xc2, BRANCHES}, {0xc3, BRANCH_MISSES}, {0xc1, RETIRING}, {0x40, LOADS}, {0x129, LOADS},
    {0x229, STORES}, {0xc860, L1_MISSES}, {0xf045, TLB_MISSES}, {0},
};

static const struct raw_event zen4_events[] = {
    {0x100000120, CYCLES}, {0x7aa, DISPATCHED_OPS}, {0x1000001a0, FRONTEND_BOUND},
    {0x100001ea0, BACKEND_BOUND}, {0x1000060a0, SMT_CONTENTION}, {0},
};

static const struct constraint skylake_constraints[] = {
    INTEL_FIXED, EXACTLY(0x1c0, 0x2), CODES(0xd0, 0xd2, 0xf), CODES(0xcd, 0xcd, 0xf),
    CODES(0xc6, 0xc6, 0xf), {0},
};

static const struct constraint skylake_precise_constraints[] = {
    EXACTLY(0x1c0, 0x2), CODES(0, 0xff, 0xf), {0},
};

static const struct constraint golden_cove_constraints[] = {
    INTEL_FIXED, EXACTLY(0x100, FIXED_COUNTER(0)), EXACTLY(0x400, FIXED_COUNTER(3)),
    EXACTLY(0x13c, FIXED_COUNTER(2) | GENERAL_COUNTERS),
    METRIC(0), METRIC(1), METRIC(2), METRIC(3), METRIC(4), METRIC(5), METRIC(6), METRIC(7),
    CODES(0x2e, 0x2e, 0xff), CODES(0x3c, 0x3c, 0xff), CODES(0x01, 0x8f, 0xf),
    EXACTLY(0x4a4, 0x1), EXACTLY(0x8a4, 0x1), EXACTLY(0x2cd, 0x1), CODES(0xce, 0xce, 0x1),
    CODES(0xd0, 0xdf, 0xf), {0},
};

static const struct constraint golden_cove_precise_constraints[] = {
    EXACTLY(0x100, FIXED_COUNTER(0)), CODES(0xc0, 0xc0, 0xfe), EXACTLY(0x1cd, 0xfe), {0},
};

static const struct constraint gracemont_constraints[] = {
    INTEL_FIXED, EXACTLY(0x13c, FIXED_COUNTER(2) | GENERAL_COUNTERS), {0},
};

static const struct constraint gracemont_precise_constraints[] = {
    EXACTLY(0x5d0, 0x3), EXACTLY(0x6d0, 0xf), {0},
};
// clang-format on

static const struct sysfs_file intel_formats[] = {
    {"event", "config:0-7"},
    {"umask", "config:8-15"},
    {"edge", "config:18"},
    {"pc", "config:19"},
    {"inv", "config:23"},
    {"cmask", "config:24-31"},
    {"ldlat", "config1:0-15"},
    {"offcore_rsp", "config1:0-63"},
    {0},
};

static const struct sysfs_file skylake_formats[] = {
    {"any", "config:21"},
    {"frontend", "config1:0-23"},
    {0},
};

static const struct sysfs_file golden_cove_formats[] = {{"frontend", "config1:0-23"}, {0}};

static const struct sysfs_file zen_formats[] = {
    {"event", "config:0-7,32-35"}, {"umask", "config:8-15"},  {"edge", "config:18"},
    {"inv", "config:23"},          {"cmask", "config:24-31"}, {0},
};

static const struct sysfs_file intel_names[] = {
    {"cpu-cycles", "event=0x3c"},
    {"instructions", "event=0xc0"},
    {"cache-references", "event=0x2e,umask=0x4f"},
    {"cache-misses", "event=0x2e,umask=0x41"},
    {"branch-instructions", "event=0xc4"},
    {"branch-misses", "event=0xc5"},
    {"bus-cycles", "event=0x3c,umask=0x01"},
    {"ref-cycles", "event=0x00,umask=0x03"},
    {0},
};

/* These are the forms that the driver shows while SMT is on. */
static const struct sysfs_file skylake_names[] = {
    {"topdown-total-slots", "event=0x3c,umask=0x0,any=1"},
    {"topdown-total-slots.scale", "2"},
    {"topdown-slots-issued", "event=0xe,umask=0x1"},
    {"topdown-slots-retired", "event=0xc2,umask=0x2"},
    {"topdown-fetch-bubbles", "event=0x9c,umask=0x1"},
    {"topdown-recovery-bubbles", "event=0xd,umask=0x1,cmask=1,any=1"},
    {"topdown-recovery-bubbles.scale", "2"},
    {"mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
    {"mem-stores", "event=0xd0,umask=0x82"},
    {0},
};

static const struct sysfs_file golden_cove_names[] = {
    {"slots", "event=0x00,umask=0x4"},
    {"topdown-retiring", "event=0x00,umask=0x80"},
    {"topdown-bad-spec", "event=0x00,umask=0x81"},
    {"topdown-fe-bound", "event=0x00,umask=0x82"},
    {"topdown-be-bound", "event=0x00,umask=0x83"},
    {"topdown-heavy-ops", "event=0x00,umask=0x84"},
    {"topdown-br-mispredict", "event=0x00,umask=0x85"},
    {"topdown-fetch-lat", "event=0x00,umask=0x86"},
    {"topdown-mem-bound", "event=0x00,umask=0x87"},
    {"mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
    {"mem-loads-aux", "event=0x03,umask=0x82"},
    {"mem-stores", "event=0xcd,umask=0x2"},
    {0},
};

static const struct sysfs_file gracemont_names[] = {
    {"topdown-retiring", "event=0xc2,umask=0x0"},
    {"topdown-bad-spec", "event=0x73,umask=0x0"},
    {"topdown-fe-bound", "event=0x71,umask=0x0"},
    {"topdown-be-bound", "event=0x74,umask=0x0"},
    {"mem-loads", "event=0xd0,umask=0x5,ldlat=3"},
    {"mem-stores", "event=0xd0,umask=0x6"},
    {0},
};

static const struct sysfs_file zen_names[] = {
    {"cpu-cycles", "event=0x76"},
    {"instructions", "event=0xc0"},
    {"cache-references", "event=0x60,umask=0xff"},
    {"cache-misses", "event=0x64,umask=0x09"},
    {"branch-instructions", "event=0xc2"},
    {"branch-misses", "event=0xc3"},
    {"stalled-cycles-frontend", "event=0xa9"},
    {0},
};

static const struct sysfs_file zen4_names[] = {{"ref-cycles", "event=0x120,umask=0x01"}, {0}};

#define INTEL_CAPS(name)                                                                           \
    ((const struct sysfs_file[]){{"max_precise", "3"}, {"pmu_name", name}, {0}})

static const struct sysfs_file zen_caps[] = {{"max_precise", "0"}, {0}};

#define GOLDEN_COVE(pmu, caps_name)                                                                \
    {                                                                                              \
        .pmu_name = pmu, .general_counters = 8, .width = 6, .slowdown = 1,                         \
        .pebs = PEBS_ALL_COUNTERS, .has_metrics = true, .has_last_level_events = true,             \
        .config_mask = 0xff84ffff, .load_latency_config = 0x1cd, .store_config = 0x2cd,            \
        .generic = INTEL_GENERIC, .raw_events = {intel_events, golden_cove_events},                \
        .constraints = golden_cove_constraints,                                                    \
        .precise_constraints = golden_cove_precise_constraints,                                    \
        .formats = {intel_formats, golden_cove_formats},                                           \
        .events = {intel_names, golden_cove_names}, .caps = INTEL_CAPS(caps_name),                 \
    }

#define ZEN(reference_cycles, more_events, more_names)                                             \
    {                                                                                              \
        .pmu_name = "cpu", .general_counters = 6, .width = 6, .slowdown = 1,                       \
        .counts_sibling_slots = true, .config_mask = 0xfff84ffff,                                  \
        .generic = {0x76, 0xc0, 0xff60, 0x964, 0xc2, 0xc3, 0, 0xa9, 0, reference_cycles},          \
        .raw_events = {zen_events, more_events}, .formats = {zen_formats},                         \
        .events = {zen_names, more_names}, .caps = zen_caps,                                       \
    }

#define SKYLAKE                                                                                    \
    {                                                                                              \
        .pmu_name = "cpu", .general_counters = 4, .width = 4, .slowdown = 1,                       \
        .pebs = PEBS_FOUR_COUNTERS, .has_any_thread = true, .has_last_level_events = true,         \
        .config_mask = 0xffa4ffff, .load_latency_config = 0x1cd, .store_config = 0x82d0,           \
        .generic = INTEL_GENERIC, .raw_events = {intel_events, skylake_events},                    \
        .constraints = skylake_constraints, .precise_constraints = skylake_precise_constraints,    \
        .formats = {intel_formats, skylake_formats}, .events = {intel_names, skylake_names},       \
        .caps = INTEL_CAPS("skylake"),                                                             \
    }

#define GRACEMONT                                                                                  \
    {                                                                                              \
        .pmu_name = "cpu_atom", .general_counters = 6, .width = 5, .slowdown = 4,                  \
        .pebs = PEBS_ALL_COUNTERS, .has_last_level_events = true, .config_mask = 0xff84ffff,       \
        .load_latency_config = 0x5d0, .store_config = 0x6d0, .generic = INTEL_GENERIC,             \
        .raw_events = {intel_events, gracemont_events}, .constraints = gracemont_constraints,      \
        .precise_constraints = gracemont_precise_constraints, .formats = {intel_formats},          \
        .events = {intel_names, gracemont_names}, .caps = INTEL_CAPS("alderlake_hybrid"),          \
    }

static const struct machine machines[] = {
    {"skylake", 1, {SKYLAKE}},
    {"sapphire-rapids", 1, {GOLDEN_COVE("cpu", "sapphire_rapids")}},
    {"alder-lake", 2, {GOLDEN_COVE("cpu_core", "alderlake_hybrid"), GRACEMONT}},
    {"zen3", 1, {ZEN(0, NULL, NULL)}},
    {"zen4", 1, {ZEN(0x100000120, zen4_events, zen4_names)}},
};

const struct machine *machine;

const struct machine *machine_find(const char *name)
{
    for (int i = 0; i < ARRAY_SIZE(machines); i++)
        if (!strcmp(name, machines[i].name))
            return &machines[i];
    return NULL;
}

int machine_core_type_of(int cpu)
{
    return cpu * machine->core_type_count / nr_cpu_ids;
}
