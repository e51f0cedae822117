#include "events/planner/trials/group_trials.h"

#include <sys/param.h>

#include "events/names/pmu.h"

struct probe_list {
    VEC(struct probe_member) members;
};

size_t planner_core_count(const struct planner *planner)
{
    return MAX(machine_pmus(planner->caps->machine)->core_count, 1);
}

const struct cpuset *planner_core_cpus(const struct planner *planner, size_t core)
{
    const struct pmu_list *pmus = machine_pmus(planner->caps->machine);
    return pmus->core_count ? pmus->all.items[core].cpus : NULL;
}

bool part_is_on(const struct event_part *part, const struct cpuset *cpus)
{
    return part->cpus == cpus ||
           (part->bound && (!cpus || cpuset_has(cpus, cpuset_next(part->cpus, -1))));
}

static bool group_is_on(const struct plan_group *group, const struct cpuset *cpus)
{
    return group->hardware && part_is_on(&group->members[0].part, cpus);
}

static void trial_add(struct probe_list *trial, const struct plan_group *group, bool flexible)
{
    for (size_t i = 0; i < group->member_count; i++)
        if (i == 0 || group->members[i].event || group->members[i].padding)
            vec_push(&trial->members,
                     (struct probe_member){group->members[i].part, i == 0,
                                           flexible && !group->members[0].part.attr.pinned});
}

static void trial_add_sampler(struct probe_list *trial, struct event_part part)
{
    struct event_part leader;
    const bool follows = event_part_split_load_aux(&part, &leader);
    if (follows)
        vec_push(&trial->members, (struct probe_member){leader, true, false});
    vec_push(&trial->members, (struct probe_member){part, !follows, false});
}

bool trial_runs(const struct planner *planner, const struct cpuset *cpus,
                const struct plan_group *extra, unsigned flags)
{
    const bool all = flags & TRIAL_BESIDE_ALL;
    struct probe_list trial = {0};
    vec_each (sampler, &planner->next->samplers)
        for (size_t i = 0; i < sampler->part_count; i++)
            if (sampler->resolved->event.hardware && part_is_on(&sampler->parts[i], cpus) &&
                (all || sampler->parts[i].attr.pinned))
                trial_add_sampler(&trial, sampler->parts[i]);
    const size_t samplers = trial.members.count;
    vec_each (group, &planner->next->groups)
        if (group != extra && group_is_on(group, cpus) &&
            (all || group->members[0].part.attr.pinned))
            trial_add(&trial, group, flags & TRIAL_FLEXIBLE);
    if (extra)
        trial_add(&trial, extra, flags & TRIAL_FLEXIBLE);
    /* No sampler may land on a dead counter either. */
    while (trial.members.count < samplers + planner->caps->unusable_counters)
        vec_push(&trial.members, (struct probe_member){planner->caps->padding, true, false});
    const bool result = capabilities_runs(planner->caps, trial.members.items, trial.members.count);
    vec_free(&trial.members);
    return result;
}

bool trial_all_run(const struct planner *planner, unsigned flags)
{
    for (size_t core = 0; core < planner_core_count(planner); core++)
        if (!trial_runs(planner, planner_core_cpus(planner, core), NULL, flags | TRIAL_BESIDE_ALL))
            return false;
    return true;
}

bool trial_each_runs(const struct planner *planner, unsigned flags)
{
    for (size_t core = 0; core < planner_core_count(planner); core++) {
        const struct cpuset *cpus = planner_core_cpus(planner, core);
        bool tried = false;
        vec_each (group, &planner->next->groups) {
            if (group_is_on(group, cpus) && !trial_runs(planner, cpus, group, flags))
                return false;
            tried |= group_is_on(group, cpus);
        }
        if (!tried && !trial_runs(planner, cpus, NULL, flags))
            return false;
    }
    return true;
}
