#include "events/metrics/core_type_metrics.h"

#include <string.h>

#include "events/names/pmu.h"

/* Intel's own words, or else the end of the PMU's name: "a55" of "armv8_cortex_a55". */
static const char *short_name(const struct pmu *core)
{
    static const char *const names[][2] = {
        {"cpu_core", "P-core"}, {"cpu_atom", "E-core"}, {"cpu_lowpower", "LP E-core"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(core->name, names[i][0]) == 0)
            return names[i][1];
    const char *last = strrchr(core->name, '_');
    return last ? last + 1 : core->name;
}

static struct core_type_metric time_metric(const struct pmu *core)
{
    return (struct core_type_metric){
        .core = core,
        .name = xasprintf("%s_time_percent", core->name),
        .label = xasprintf("%s time", short_name(core)),
        .help = "The share of the CPU time that was spent on this type of core. To compare "
                "runs, keep the target on one type with taskset.",
        .unit = METRIC_PERCENT,
        .formula = xasprintf("100 * \"%s/task-clock/\" / task-clock", core->name),
    };
}

static struct core_type_metric ipc_metric(const struct pmu *core)
{
    return (struct core_type_metric){
        .core = core,
        .name = xasprintf("%s_ipc", core->name),
        .label = xasprintf("%s IPC", short_name(core)),
        .help = "Instructions completed per cycle on this type of core. The overall IPC "
                "also changes when the time moves between the types.",
        .unit = METRIC_NUMBER,
        .formula = xstrdup("instructions / cycles"),
    };
}

bool core_type_metric_at(const struct machine *machine, size_t index, struct core_type_metric *out)
{
    static struct core_type_metric (*const makers[])(const struct pmu *) = {time_metric,
                                                                            ipc_metric};
    const struct pmu_list *pmus = machine_pmus(machine);
    const size_t core = index / COUNT_OF(makers);
    if (pmus->core_count < 2 || core >= pmus->core_count)
        return false;
    *out = makers[index % COUNT_OF(makers)](&pmus->all.items[core]);
    return true;
}
