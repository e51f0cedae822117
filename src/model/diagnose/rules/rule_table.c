#include "model/diagnose/rules/rules.h"

/* How a thread that others wait for spends its time. */
#define OWN_TIME (KIND(BLOCKED) | KIND(CPU) | KIND(KERNEL))

/* clang-format off */
const struct diagnosis_rule diagnosis_rules[] = {
    /* Causes. */
    {DIAGNOSIS_THROTTLED, SHOWN_IN_THREADS, .find = find_throttling,
     .explains = KIND(RUNQUEUE) | KIND(CPU)},
    {DIAGNOSIS_MEMORY_PRESSURE, SHOWN_IN_WAITS, .find = find_memory_pressure,
     .explains = KIND(BLOCKED) | KIND(FAULTS) | KIND(KERNEL)},
    {DIAGNOSIS_FAULTS, SHOWN_IN_WAITS, .find = find_major_faults, .explains = KIND(BLOCKED)},
    {DIAGNOSIS_GC, SHOWN_IN_FUNCTIONS, .find = find_gc,
     .explains = OWN_TIME | KIND(RUNQUEUE) | KIND(FAULTS) | KIND(MEMORY_GROWTH) | KIND(STAGE) |
                 KIND(STALL) | KIND(CACHE) | KIND(BRANCHES) | KIND(LOW_IPC)},
    {DIAGNOSIS_COMPILATION, SHOWN_IN_THREADS, .find = find_compilation,
     .explains = KIND(CPU) | KIND(RUNQUEUE)},
    {DIAGNOSIS_GIL, SHOWN_IN_WAITS, .find = find_gil,
     .explains = OWN_TIME | KIND(WAITING) | KIND(STAGE) | KIND(STALL)},
    {DIAGNOSIS_WAITING, SHOWN_IN_WAITS, .find = find_held_locks, .explains = OWN_TIME},
    {DIAGNOSIS_WAITING, SHOWN_IN_WAITS, .find = find_own_locks, .explains = KIND(BLOCKED)},
    {DIAGNOSIS_WAITING, SHOWN_IN_WAITS, .find = find_retry_loops, .explains = KIND(BLOCKED)},
    {DIAGNOSIS_STAGE, SHOWN_IN_WAITS, .find = find_stages, .explains = OWN_TIME},
    {DIAGNOSIS_STALL, SHOWN_IN_WAITS, .find = find_stalls, .explains = KIND(BLOCKED)},
    {DIAGNOSIS_WAITING, SHOWN_IN_WAITS, .find = find_peers, .explains = KIND(BLOCKED)},
    {DIAGNOSIS_STALL, SHOWN_IN_WAITS, .find = find_slight_stalls},
    {DIAGNOSIS_STALL, SHOWN_IN_WAITS, .find = find_long_waits},
    {DIAGNOSIS_SYSCALLS, SHOWN_IN_SYSCALLS, .find = find_frequent_syncs,
     .explains = KIND(BLOCKED) | KIND(KERNEL) | KIND(CPU)},
    {DIAGNOSIS_SYSCALLS, SHOWN_IN_SYSCALLS, .find = find_remapping,
     .explains = KIND(FAULTS) | KIND(KERNEL) | KIND(CPU)},
    {DIAGNOSIS_SYSCALLS, SHOWN_IN_SYSCALLS, .find = find_small_syscalls,
     .explains = KIND(KERNEL) | KIND(CPU)},
    {DIAGNOSIS_MEMORY_GROWTH, SHOWN_IN_MEMORY, .find = find_memory_growth,
     .explains = KIND(BLOCKED) | KIND(RUNQUEUE) | KIND(FAULTS) | KIND(KERNEL) | KIND(CPU)},
    {DIAGNOSIS_SPAWNING, SHOWN_IN_PROGRAMS, .find = find_spawning,
     .explains = KIND(FAULTS) | KIND(KERNEL) | KIND(CPU) | KIND(BLOCKED)},
    {DIAGNOSIS_WAITING, SHOWN_IN_PROGRAMS, .find = find_sleeping_child, .explains = KIND(BLOCKED)},
    {DIAGNOSIS_WAITING, SHOWN_IN_PROGRAMS, .find = find_busy_children, .explains = KIND(CPU)},
    {DIAGNOSIS_RUNQUEUE, SHOWN_IN_THREADS, .find = find_confinement,
     .explains = KIND(RUNQUEUE) | KIND(CPU)},
    {DIAGNOSIS_BLOCKED, SHOWN_IN_WAITS, .find = find_brief_threads},

    /* Symptoms. */
    {DIAGNOSIS_RUNQUEUE, SHOWN_IN_THREADS, .read = read_runqueue},
    {DIAGNOSIS_BLOCKED, SHOWN_IN_WAITS, .read = read_blocked},
    {DIAGNOSIS_FAULTS, SHOWN_IN_FUNCTIONS, .read = read_faults, .on_cpu = true},
    {DIAGNOSIS_KERNEL, SHOWN_IN_FUNCTIONS, .read = read_kernel, .on_cpu = true},
    {DIAGNOSIS_CACHE, SHOWN_IN_FUNCTIONS, .read = read_cache, .on_cpu = true},
    {DIAGNOSIS_BRANCHES, SHOWN_IN_FUNCTIONS, .read = read_branches, .on_cpu = true},
    {DIAGNOSIS_LOW_IPC, SHOWN_IN_FUNCTIONS, .read = read_low_ipc, .on_cpu = true},
    {DIAGNOSIS_CPU, SHOWN_IN_FUNCTIONS, .read = read_cpu, .on_cpu = true},

    {DIAGNOSIS_IDLE, SHOWN_IN_WAITS, .find = find_idle},
    {.kind = DIAGNOSIS_NONE},
};
/* clang-format on */

const char *diagnosis_kind_name(enum diagnosis_kind kind)
{
    static const char *const names[] = {
        [DIAGNOSIS_NONE] = "none",
        [DIAGNOSIS_RUNQUEUE] = "runqueue",
        [DIAGNOSIS_BLOCKED] = "blocked",
        [DIAGNOSIS_FAULTS] = "page_faults",
        [DIAGNOSIS_KERNEL] = "kernel",
        [DIAGNOSIS_CACHE] = "cache_misses",
        [DIAGNOSIS_BRANCHES] = "branch_misses",
        [DIAGNOSIS_LOW_IPC] = "low_ipc",
        [DIAGNOSIS_CPU] = "cpu",
        [DIAGNOSIS_WAITING] = "waiting",
        [DIAGNOSIS_STAGE] = "stage",
        [DIAGNOSIS_SYSCALLS] = "syscalls",
        [DIAGNOSIS_SPAWNING] = "spawning",
        [DIAGNOSIS_STALL] = "stall",
        [DIAGNOSIS_MEMORY_GROWTH] = "memory_growth",
        [DIAGNOSIS_THROTTLED] = "throttled",
        [DIAGNOSIS_GC] = "gc",
        [DIAGNOSIS_GIL] = "gil",
        [DIAGNOSIS_IDLE] = "idle",
        [DIAGNOSIS_MEMORY_PRESSURE] = "memory_pressure",
        [DIAGNOSIS_COMPILATION] = "compilation",
    };
    return names[kind];
}
