#include "rates.h"

#include <linux/perf_event.h>
#include <linux/string.h>

#include "machines.h"

#define HIGHEST_RATE 100000
#define LOAD_HIT(level, number)                                                                    \
    (PERF_MEM_S(OP, LOAD) | PERF_MEM_S(TLB, HIT) | PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, L2) |     \
     PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVL, level) | PERF_MEM_S(LVLNUM, number))

const char *const quantity_names[TOTAL_COUNT] = {
    [CYCLES] = "cycles",
    [INSTRUCTIONS] = "instructions",
    [CACHE_REFERENCES] = "cache-references",
    [CACHE_MISSES] = "cache-misses",
    [BRANCHES] = "branches",
    [BRANCH_MISSES] = "branch-misses",
    [LOADS] = "loads",
    [STORES] = "stores",
    [L1_MISSES] = "l1-misses",
    [TLB_MISSES] = "tlb-misses",
    [SLOTS] = "slots",
    [RETIRING] = "retiring",
    [BAD_SPECULATION] = "bad-speculation",
    [FRONTEND_BOUND] = "frontend-bound",
    [BACKEND_BOUND] = "backend-bound",
    [SMT_CONTENTION] = "smt-contention",
};

static const struct {
    enum setting index;
    u64 initial;
    u64 highest;
    const char *name; /* if it is not a quantity's */
} adjustable[] = {
    {(enum setting)INSTRUCTIONS, 2000, HIGHEST_RATE},
    {(enum setting)CACHE_REFERENCES, 40, HIGHEST_RATE},
    {(enum setting)CACHE_MISSES, 10, HIGHEST_RATE},
    {(enum setting)BRANCHES, 400, HIGHEST_RATE},
    {(enum setting)BRANCH_MISSES, 20, HIGHEST_RATE},
    {(enum setting)LOADS, 600, HIGHEST_RATE},
    {(enum setting)STORES, 200, HIGHEST_RATE},
    {(enum setting)L1_MISSES, 60, HIGHEST_RATE},
    {(enum setting)TLB_MISSES, 6, HIGHEST_RATE},
    {(enum setting)RETIRING, 400, 1000},
    {(enum setting)BAD_SPECULATION, 100, 1000},
    {(enum setting)FRONTEND_BOUND, 200, 1000},
    {SETTING_ALONE, 1000, 1000, "alone"},
    {SETTING_DROPPED, 0, 1000, "dropped"},
    {SETTING_LOAD_LATENCY, 40, U16_MAX, "load-latency"},
    {SETTING_LOAD_ADDRESS, 0, U64_MAX, "load-address"},
};

/* As Intel's driver reports them from Skylake-SP on. Only its remote bit marks remote memory. */
static const struct {
    const char *name;
    u64 value;
} load_sources[] = {
    {"l1", LOAD_HIT(L1, L1) | PERF_MEM_S(SNOOP, NONE)},
    {"l2", LOAD_HIT(L2, L2) | PERF_MEM_S(SNOOP, NONE)},
    {"l3", LOAD_HIT(L3, L3) | PERF_MEM_S(SNOOP, NONE)},
    {"hitm", LOAD_HIT(L3, L3) | PERF_MEM_S(SNOOP, HITM)},
    {"dram", LOAD_HIT(LOC_RAM, RAM) | PERF_MEM_S(SNOOP, HIT)},
    {"remote-dram", PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVLNUM, RAM) |
                        PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(SNOOP, NONE)},
};

void settings_reset(struct settings *settings)
{
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        for (int i = 0; i < ARRAY_SIZE(adjustable); i++)
            settings->of[mode][adjustable[i].index] = adjustable[i].initial;
        settings->of[mode][SETTING_LOAD_SOURCE] = load_sources[0].value;
    }
}

static bool assign(u64 values[SETTING_COUNT], const char *name, const char *text)
{
    for (int i = 0; i < ARRAY_SIZE(load_sources); i++)
        if (!strcmp(name, "load-source") && !strcmp(text, load_sources[i].name)) {
            values[SETTING_LOAD_SOURCE] = load_sources[i].value;
            return true;
        }
    for (int i = 0; i < ARRAY_SIZE(adjustable); i++) {
        u64 *value = &values[adjustable[i].index];

        if (!strcmp(name, adjustable[i].name ?: quantity_names[adjustable[i].index]))
            return !kstrtou64(text, 0, value) && *value <= adjustable[i].highest;
    }
    return false;
}

int settings_parse(struct settings *settings, char *text)
{
    char *word;

    while ((word = strsep(&text, " ,\n"))) {
        size_t user = str_has_prefix(word, "user:"), kernel = str_has_prefix(word, "kernel:");
        char *value = word + user + kernel;
        const char *name = strsep(&value, "=");

        if (!strcmp(word, "default"))
            settings_reset(settings);
        else if (*word && (!value || (!kernel && !assign(settings->of[MODE_USER], name, value)) ||
                           (!user && !assign(settings->of[MODE_KERNEL], name, value))))
            return -EINVAL;
    }
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        const u64 *values = settings->of[mode];

        if (values[RETIRING] + values[BAD_SPECULATION] + values[FRONTEND_BOUND] > 1000 ||
            values[SETTING_DROPPED] > values[BAD_SPECULATION])
            return -EINVAL;
    }
    return 0;
}

void rates_derive(u32 rates[QUANTITY_COUNT], const u64 settings[SETTING_COUNT],
                  const struct core_type *core)
{
    /* A thread has all the slots while its sibling is idle, and half of them otherwise. */
    u32 own = core->width * (1000 + settings[SETTING_ALONE]) / 2;

    rates[CYCLES] = 1000;
    for (int i = INSTRUCTIONS; i < SLOTS; i++)
        rates[i] = DIV_ROUND_CLOSEST(settings[i], core->slowdown);
    for (int i = RETIRING; i < BACKEND_BOUND; i++)
        rates[i] = own * settings[i] / 1000;
    rates[BACKEND_BOUND] = own - rates[RETIRING] - rates[BAD_SPECULATION] - rates[FRONTEND_BOUND];
    rates[SLOTS] = core->counts_sibling_slots ? core->width * 1000 : own;
    rates[SMT_CONTENTION] = rates[SLOTS] - own;
    rates[ALONE_CYCLES] = settings[SETTING_ALONE];

    /* Intel's metrics register charges the front end with uops that bad speculation dropped. */
    rates[DROPPED_UOPS] = own * settings[SETTING_DROPPED] / 1000;
    rates[METRIC_FRONTEND_BOUND] = rates[FRONTEND_BOUND] + rates[DROPPED_UOPS];
    rates[METRIC_BAD_SPECULATION] = rates[BAD_SPECULATION] - rates[DROPPED_UOPS];
    rates[HEAVY_OPERATIONS] = rates[RETIRING] / 4;
    rates[MISPREDICT_SLOTS] = rates[METRIC_BAD_SPECULATION] * 3 / 4;
    rates[FETCH_LATENCY] = rates[FRONTEND_BOUND] / 2 + rates[DROPPED_UOPS];
    rates[MEMORY_BOUND] = rates[BACKEND_BOUND] * 2 / 3;

    /* On Skylake, half of the slots of bad speculation go to recovery, and issue nothing. */
    rates[RECOVERY_CYCLES] = rates[BAD_SPECULATION] / 2 / core->width;
    rates[CORE_RECOVERY_CYCLES] = 2 * rates[RECOVERY_CYCLES];
    rates[DISPATCHED_OPS] = rates[RETIRING] + rates[BAD_SPECULATION];
    rates[ISSUED_UOPS] = rates[DISPATCHED_OPS] - core->width * rates[RECOVERY_CYCLES];
    rates[NOTHING] = 0;
}
