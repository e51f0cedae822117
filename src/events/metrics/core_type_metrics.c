#include "events/metrics/core_type_metrics.h"

#include <string.h>

#include "base/buffer.h"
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

/* The clocks are read at slightly different moments, so only their own sum is a true whole. */
static char *time_formula(const struct pmu_list *pmus, const struct pmu *core)
{
    struct buffer text = {0};
    buffer_printf(&text, "100 * \"%s/task-clock/\" / (", core->name);
    for (size_t i = 0; i < pmus->core_count; i++)
        buffer_printf(&text, "%s\"%s/task-clock/\"", i ? " + " : "", pmus->all.items[i].name);
    char *formula = xasprintf("%s)", buffer_text(&text));
    buffer_free(&text);
    return formula;
}

static struct core_type_metric time_metric(const struct pmu_list *pmus, const struct pmu *core)
{
    return (struct core_type_metric){
        .core = core,
        .name = xasprintf("%s_time_percent", core->name),
        .label = xasprintf("%s time", short_name(core)),
        .help = "The share of the CPU time that was spent on this type of core. To compare "
                "runs, keep the target on one type with taskset.",
        .unit = METRIC_PERCENT,
        .formula = time_formula(pmus, core),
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
    const struct pmu_list *pmus = machine_pmus(machine);
    const size_t core = index / 2;
    if (pmus->core_count < 2 || core >= pmus->core_count)
        return false;
    const struct pmu *pmu = &pmus->all.items[core];
    *out = index % 2 ? ipc_metric(pmu) : time_metric(pmus, pmu);
    return true;
}
