#include "events.h"

#include <linux/capability.h>

#define ANY_THREAD BIT_ULL(21)
#define CODE_AND_UNIT_MASK 0xffff

const int *paranoid_level;

/* The driver's tables differ a little from one CPU to the next; these are what they share. */
static int configure_cache_event(struct perf_event *event, const struct core_type *core)
{
    u8 cache = event->attr.config, operation = event->attr.config >> 8;
    u8 result = event->attr.config >> 16;
    bool miss = result == PERF_COUNT_HW_CACHE_RESULT_MISS;
    enum quantity quantity;

    if (cache >= PERF_COUNT_HW_CACHE_MAX || operation >= PERF_COUNT_HW_CACHE_OP_MAX ||
        result >= PERF_COUNT_HW_CACHE_RESULT_MAX)
        return -EINVAL;
    if (operation != PERF_COUNT_HW_CACHE_OP_READ)
        return -ENOENT;
    if (cache == PERF_COUNT_HW_CACHE_L1D)
        quantity = miss ? L1_MISSES : LOADS;
    else if (cache == PERF_COUNT_HW_CACHE_DTLB)
        quantity = miss ? TLB_MISSES : LOADS;
    else if (cache == PERF_COUNT_HW_CACHE_BPU)
        quantity = miss ? BRANCH_MISSES : BRANCHES;
    else if (cache == PERF_COUNT_HW_CACHE_LL && core->has_last_level_events)
        quantity = miss ? CACHE_MISSES : CACHE_REFERENCES;
    else
        return -ENOENT;
    for (int i = 0; i < ARRAY_SIZE(core->raw_events); i++)
        for (const struct raw_event *row = core->raw_events[i]; row && row->config; row++)
            if (row->quantity == quantity) {
                event_config(event) = row->config;
                return 0;
            }
    return -ENOENT;
}

static int find_config(struct perf_event *event, const struct core_type *core)
{
    u32 generic = event->attr.config; /* the upper half names the PMU */

    if (event->attr.type == PERF_TYPE_HW_CACHE)
        return configure_cache_event(event, core);
    if (event->attr.type != PERF_TYPE_HARDWARE) {
        if (event->attr.config & ANY_THREAD && core->has_any_thread && *paranoid_level > 0 &&
            !perfmon_capable())
            return -EACCES;
        event_config(event) = event->attr.config & core->config_mask;
        return 0;
    }
    if (generic >= PERF_COUNT_HW_MAX)
        return -EINVAL;
    event_config(event) = core->generic[generic];
    return event_config(event) ? 0 : -ENOENT;
}

static void find_quantity(struct perf_event *event, const struct core_type *core)
{
    for (int i = 0; i < ARRAY_SIZE(core->raw_events); i++)
        for (const struct raw_event *row = core->raw_events[i]; row && row->config; row++)
            if (row->config == event_config(event)) {
                event_quantity(event) = row->quantity;
                event_own_rate(event) = 0;
                return;
            }
    event_quantity(event) = NOTHING;
    event_own_rate(event) = 1 + (event_config(event) + event->attr.config1) % 251;
}

static u64 constrained(const struct constraint *row, u64 config)
{
    for (; row && row->mask; row++)
        if ((config & row->mask) >= row->first && (config & row->mask) <= row->last)
            return row->counters;
    return 0;
}

static u64 find_counters(const struct perf_event *event, const struct core_type *core)
{
    u64 config = event_config(event);
    int precision = event->attr.precise_ip;
    u64 counters = (precision ? constrained(core->precise_constraints, config) : 0)
                       ?: constrained(core->constraints, config) ?: GENERAL_COUNTERS;

    if (precision < 3)
        return counters;
    /* The highest precision is a feature of one counter. */
    if (core->pebs == PEBS_FOUR_COUNTERS)
        return config == core->generic[PERF_COUNT_HW_CPU_CYCLES] ? BIT_ULL(1) : counters;
    if (config == core->generic[PERF_COUNT_HW_INSTRUCTIONS] || config == 0x100)
        return FIXED_COUNTER(0);
    return counters & BIT_ULL(0);
}

static bool is(const struct perf_event *event, u64 config)
{
    return (event->attr.config & CODE_AND_UNIT_MASK) == config;
}

static int check_metric(const struct perf_event *event)
{
    const struct perf_event *leader = event->group_leader;
    u64 config = event->attr.config;
    bool metric = (config & 0xf8ff) == 0x8000;

    if (!metric && !is(event, CONFIG_SLOTS))
        return 0;
    if (event->attr.config1 || event->attr.config2 || event_config(event) & ~CODE_AND_UNIT_MASK)
        return -EINVAL;
    if (metric &&
        (event->attr.sample_period || leader->attr.sample_period || !is(leader, CONFIG_SLOTS)))
        return -EINVAL;
    return 0;
}

static int check_load_auxiliary(struct perf_event *event)
{
    struct perf_event *leader = event->group_leader, *sibling;

    if (!is(event, CONFIG_MEM_LOADS) || !(event->attr.sample_type & PERF_SAMPLE_DATA_SRC) ||
        is(leader, CONFIG_MEM_LOADS_AUX))
        return 0;
    if (leader != event) {
        for_each_sibling_event(sibling, leader)
        {
            if (is(sibling, CONFIG_MEM_LOADS_AUX))
                return 0;
        }
    }
    return -ENODATA;
}

int event_configure(struct perf_event *event, const struct core_type *core)
{
    int error;

    if (has_branch_stack(event) || (event->attr.precise_ip && core->pebs == PEBS_NONE))
        return -EOPNOTSUPP;
    if (event->attr.precise_ip && !is_sampling_event(event))
        return -EINVAL;
    error = find_config(event, core);
    if (!error && core->has_metrics && event->attr.type == event->pmu->type)
        error = check_metric(event) ?: check_load_auxiliary(event);
    if (error)
        return error;
    find_quantity(event, core);
    event_counters(event) = find_counters(event, core);
    return 0;
}
