#include "driver.h"

#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/version.h>

#include "counters.h"
#include "events.h"
#include "sysfs.h"

static struct pmu pmus[MAX_CORE_TYPES];

static bool serves(const struct pmu *pmu, int cpu)
{
    return pmu == &pmus[machine_core_type_of(cpu)];
}

static bool is_ours(const struct perf_event *event)
{
    return event->pmu >= pmus && event->pmu < pmus + MAX_CORE_TYPES;
}

/* As in x86's driver, a group must fit an empty PMU. What others hold is not looked at. */
static int validate_group(struct perf_event *event)
{
    struct perf_event *members[MAX_EVENTS], *leader = event->group_leader, *sibling;
    int assigned[MAX_EVENTS], count = 0;

    if (leader != event) {
        if (is_ours(leader))
            members[count++] = leader;
        for_each_sibling_event(sibling, leader)
        {
            if (is_ours(sibling) && sibling->state > PERF_EVENT_STATE_OFF && count < MAX_EVENTS - 1)
                members[count++] = sibling;
        }
    }
    members[count++] = event;
    for (int i = 0; i < count; i++)
        if (members[i]->pmu != event->pmu)
            return -EINVAL;
    return counters_assign(members, count, &machine->core_types[event->pmu - pmus], assigned)
               ? 0
               : -EINVAL;
}

static int event_init(struct perf_event *event)
{
    u32 type = event->attr.type;

    if (type != event->pmu->type && type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE)
        return -ENOENT;
    if (event->cpu >= 0 && !serves(event->pmu, event->cpu))
        return -ENOENT;
    return event_configure(event, &machine->core_types[event->pmu - pmus]) ?: validate_group(event);
}

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0)
static bool filter(struct pmu *pmu, int cpu)
{
    return !serves(pmu, cpu);
}

static void allow_hybrid(struct pmu *pmu)
{
    pmu->capabilities = PERF_PMU_CAP_EXTENDED_HW_TYPE;
    pmu->filter = filter;
}
#else
static int filter_match(struct perf_event *event)
{
    return serves(event->pmu, smp_processor_id());
}

static void allow_hybrid(struct pmu *pmu)
{
    pmu->capabilities = PERF_PMU_CAP_HETEROGENEOUS_CPUS;
#ifdef PERF_PMU_CAP_EXTENDED_HW_TYPE
    pmu->capabilities |= PERF_PMU_CAP_EXTENDED_HW_TYPE;
#endif
    pmu->filter_match = filter_match;
}
#endif

int driver_add_pmus(void)
{
    for (int i = 0; i < machine->core_type_count; i++) {
        int error;

        pmus[i] = (struct pmu){
            .module = THIS_MODULE,
            .task_ctx_nr = perf_hw_context,
            .attr_groups = sysfs_groups_of(i),
            .event_init = event_init,
            .pmu_disable = counters_disable,
            .pmu_enable = counters_enable,
            .add = counters_add,
            .del = counters_del,
            .start = counters_start,
            .stop = counters_stop,
            .read = counters_read,
        };
        if (machine->core_type_count > 1)
            allow_hybrid(&pmus[i]);
        error =
            perf_pmu_register(&pmus[i], machine->core_types[i].pmu_name, i ? -1 : PERF_TYPE_RAW);
        if (error)
            return error;
    }
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
    /* Hardware PMUs share one context on each CPU, which must name the PMU of that CPU. */
    for (int cpu = 0; cpu < nr_cpu_ids; cpu++)
        per_cpu_ptr(pmus[0].pmu_cpu_context, cpu)->ctx.pmu = &pmus[machine_core_type_of(cpu)];
#endif
    return 0;
}
