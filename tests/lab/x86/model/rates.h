/* What a thread does in a microsecond, which is 1000 cycles. A workload chooses a few settings, and
 * the rate of every quantity that an event can count follows from them. */
#pragma once

#include <linux/types.h>

struct core_type;

enum mode {
    MODE_USER,
    MODE_KERNEL,
    MODE_COUNT
};

enum quantity {
    /* These have true totals. */
    CYCLES,
    INSTRUCTIONS,
    CACHE_REFERENCES,
    CACHE_MISSES,
    BRANCHES,
    BRANCH_MISSES,
    LOADS,
    STORES,
    L1_MISSES,
    TLB_MISSES,
    SLOTS,
    RETIRING,
    BAD_SPECULATION,
    FRONTEND_BOUND,
    BACKEND_BOUND,
    SMT_CONTENTION,
    TOTAL_COUNT,
    /* These are the forms in which some CPU reports the slots. */
    ALONE_CYCLES = TOTAL_COUNT,
    DROPPED_UOPS,
    METRIC_BAD_SPECULATION,
    METRIC_FRONTEND_BOUND,
    HEAVY_OPERATIONS,
    MISPREDICT_SLOTS,
    FETCH_LATENCY,
    MEMORY_BOUND,
    ISSUED_UOPS,
    DISPATCHED_OPS,
    RECOVERY_CYCLES,
    CORE_RECOVERY_CYCLES,
    NOTHING,
    QUANTITY_COUNT
};

/* The first settings are rates or shares, and have the index of their quantity. */
enum setting {
    SETTING_ALONE = ALONE_CYCLES,
    SETTING_DROPPED = DROPPED_UOPS,
    SETTING_LOAD_LATENCY,
    SETTING_LOAD_ADDRESS,
    SETTING_LOAD_SOURCE,
    SETTING_COUNT
};

struct settings {
    u64 of[MODE_COUNT][SETTING_COUNT];
};

extern const char *const quantity_names[TOTAL_COUNT];

void settings_reset(struct settings *settings);

/* Applies words such as "instructions=500 kernel:branches=10". Returns 0 or -EINVAL. */
int settings_parse(struct settings *settings, char *text);

void rates_derive(u32 rates[QUANTITY_COUNT], const u64 settings[SETTING_COUNT],
                  const struct core_type *core);
