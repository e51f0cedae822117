#include "events/tuning/precision.h"

#include <sys/param.h>

#include "base/os/file.h"
#include "events/names/pmu.h"
#include "events/planner/grouping.h"

/* Level 2 has no skid. Level 3 needs one particular counter, which a pinned sampler would take from
 * any other profiler of the target, or lose to it. */
enum {
    DEFAULT_PRECISION = 2
};

/* The core PMUs' own limit. It is 0 on AMD, where a precise event would go to IBS, which needs
 * privileges and counts no cycles, and in a virtual machine that is given no PEBS. */
static unsigned most_precise(const struct machine *machine)
{
    const struct pmu_list *pmus = machine_pmus(machine);
    long long most = pmus->core_count ? DEFAULT_PRECISION : 0;
    for (size_t core = 0; core < pmus->core_count; core++)
        most = MIN(most, pmu_capability(&pmus->all.items[core], "max_precise"));
    return (unsigned)MAX(most, 0);
}

/* KVM stops the host's precise counters while a guest runs. */
static bool runs_guests(const struct machine *machine)
{
    long long users = 0;
    return file_read_number(&users, "%s/sys/module/kvm_intel/refcnt", machine_root(machine)) &&
           users > 0;
}

static void set_precision(struct sampler *sampler, unsigned level)
{
    for (size_t i = 0; i < sampler->part_count; i++)
        sampler->parts[i].attr.precise_ip = level & MOST_PRECISE;
}

static bool opens(const struct planner *planner, const struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->part_count; i++)
        if (capabilities_open_part(planner->caps, &sampler->parts[i]))
            return false;
    return true;
}

static bool counts_as_well(const struct planner *planner, const struct revision *before)
{
    const struct revision *next = planner->next;
    return next->fits == before->fits && next->rows_counted == before->rows_counted &&
           next->groups.count <= before->groups.count &&
           (next->fits || grouping_each_runs(planner));
}

/* Before Ice Lake, a precise event cannot have a fixed counter, and takes a general one. */
static void raise_precision(const struct planner *planner, struct sampler *leading)
{
    const struct machine *machine = planner->caps->machine;
    const struct revision before = *planner->next;
    const char *obstacle = NULL;
    for (unsigned level = most_precise(machine); level > 0; level--) {
        set_precision(leading, level);
        if (!opens(planner, leading))
            continue;
        if (runs_guests(machine))
            obstacle = "precise ones would miss the time in virtual machines";
        else if (grouping_place(planner) && counts_as_well(planner, &before))
            return;
        else
            obstacle = "precise ones would take a counter from other events";
    }
    set_precision(leading, 0);
    if (!obstacle)
        return;
    grouping_place(planner);
    revision_notice(planner->next, "precision",
                    "samples may land a few instructions late, since %s; use -s %s:pp to have "
                    "them anyway",
                    obstacle, leading->resolved->plain_name);
}

bool precision_choose(const struct planner *planner)
{
    vec_each (sampler, &planner->next->samplers) {
        const bool asked = sampler->parts[0].attr.precise_ip;
        if (!sampler->resolved->event.hardware)
            continue;
        if (asked && machine_cpu(planner->caps->machine)->vendor == VENDOR_ARM) {
            /* Its driver accepts any level, and ignores it. */
            set_precision(sampler, 0);
            revision_notice(planner->next, "precision", "Arm's counters take no precise samples");
        } else if (!asked && sampler->role == SAMPLER_LEADING &&
                   sampler->resolved->kind & ANY_IPC_INPUT) {
            raise_precision(planner, sampler);
        }
    }
    return true;
}
