#include "collect/contention.h"

#include <math.h>
#include <sys/param.h>

#include "base/os/clock.h"
#include "collect/counting/counter_read.h"
#include "events/names/pmu.h"
#include "target/proc_perf_users.h"

enum {
    TURN_MS = 20,            /* of CPU time, in which each group surely has a turn */
    THREADS_IN_A_TICK = 512, /* a larger target is reviewed less often, since that reads it again */
    MOST_RETRIES = 5,        /* each waits four times as long as the last */
};

/* Thresholds for the counter time that events got, as shares of what they should get. Multiplexed
 * groups get uneven turns, so they are allowed more slack. */
static const double nearly_all = 0.95;
static const double short_when_steady = 0.9;
static const double short_in_turns = 0.8;
static const double next_to_nothing = 0.1;

static size_t count_events(const struct plan_group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->member_count; i++)
        count += group->members[i].event != NULL;
    return count;
}

static void add_demand(struct counter_demand *demand, const struct cpuset *cpus,
                       const struct event_part *leader, double size)
{
    if (leader->cpus != cpus)
        return;
    if (leader->attr.pinned) {
        demand->pinned += size;
        return;
    }
    demand->smallest = demand->groups++ ? fmin(demand->smallest, size) : size;
    demand->largest = fmax(demand->largest, size);
    demand->all += size;
    demand->mean = demand->all / (double)demand->groups;
}

static struct counter_demand demand_on(const struct plan_view *plan, const struct cpuset *cpus)
{
    struct counter_demand demand = {0};
    size_t nearly_fitting = 0;
    for (size_t i = 0; i < plan->sampler_count; i++)
        for (size_t j = 0; plan->samplers[i].event->hardware && j < plan->samplers[i].part_count;
             j++) {
            /* One that is not pinned takes turns, but is not read. */
            const struct event_part *part = &plan->samplers[i].parts[j];
            add_demand(&demand, cpus, part, part->attr.pinned ? 1 : 0);
        }
    for (const struct plan_group *group = plan->groups; group < plan->groups + plan->group_count;
         group++)
        if (group->hardware && !group->rows_only)
            add_demand(&demand, cpus, &group->members[0].part, (double)count_events(group));
    for (size_t i = 0; i < plan->group_count; i++)
        nearly_fitting +=
            plan->groups[i].nearly_fits && plan->groups[i].members[0].part.cpus == cpus;
    if (plan->fits || (nearly_fitting > 1 && nearly_fitting == demand.groups))
        demand.smallest = demand.mean = demand.largest = demand.all - !plan->fits;
    return demand;
}

/* The target may run on any core type, so only the smallest demand for counters among them is
 * certain. */
static struct counter_demand least_demand(const struct plan_view *plan,
                                          const struct machine *machine)
{
    const struct pmu_list *pmus = machine_pmus(machine);
    struct counter_demand least =
        demand_on(plan, pmus->core_count ? pmus->all.items[0].cpus : NULL);
    for (size_t core = 1; core < pmus->core_count; core++) {
        const struct counter_demand other = demand_on(plan, pmus->all.items[core].cpus);
        least = (struct counter_demand){
            fmin(least.pinned, other.pinned), fmin(least.smallest, other.smallest),
            fmin(least.mean, other.mean),     fmin(least.largest, other.largest),
            fmin(least.all, other.all),       MAX(least.groups, other.groups)};
    }
    return least;
}

static bool takes_counters(const struct event_set *set)
{
    const struct plan_group *group = &set->config.group;
    return is_pinned_sampler(set) || (group->hardware && !group->rows_only);
}

static uint64_t running_ns(const struct event_set *set, const struct event_fds *fds)
{
    return fds->sampler ? event_fds_joined(fds).running
                        : fds->slots[0].delta.running * count_events(&set->config.group);
}

static uint64_t inherited_ns(const struct event_set *set)
{
    uint64_t sum = 0;
    vec_each_pointer (inherited, &set->inherited_fds)
        sum += running_ns(set, inherited);
    return sum;
}

static uint64_t own_ns(const struct event_set *set)
{
    uint64_t sum = 0;
    map_each (own, &set->own)
        sum += running_ns(set, own->pointer);
    return sum;
}

/* Reads the counters, and adds this interval to the use so far. */
static void add_use(struct counter_use *use, struct target_state *target)
{
    counters_read(&target->sets, &target->tasks, false);
    use->clock_ns += MAX(inherited_ns(target->sets.clock), own_ns(target->sets.clock));
    use->exits |= target->exits && !target_is_per_cpu(target);
    vec_each_pointer (set, &target->sets.all)
        if (takes_counters(set))
            *(set->config.group.members[0].part.attr.pinned ? &use->pinned_ns
                                                            : &use->flexible_ns) +=
                inherited_ns(set) + own_ns(set);
}

/* perftop's own change of a sampler leaves a gap that would pass for another program's doing. */
static bool sampler_was_replaced(const struct event_sets *sets)
{
    vec_each_pointer (set, &sets->all)
        if (set->carried.running)
            return true;
    return false;
}

static bool covers_every_thread(const struct target_state *target)
{
    vec_each_pointer (set, &target->sets.all)
        if (takes_counters(set) && !set->complete && !target_is_per_cpu(target))
            return false;
    return true;
}

static void notice_lost_sampler(struct contention *contention, bool lost)
{
    contention->sampler_lost |= lost;
    if (lost)
        notices_set(&contention->target->notices, "sampler",
                    "other programs took a sampler's counter, so samples are missing; perftop asks "
                    "for it again at each interval, and -s cpu-clock needs none");
    else if (contention->sampler_lost)
        notices_set(&contention->target->notices, "sampler",
                    "a sampler has its counter back from other programs; the samples of that time "
                    "are missing");
}

static void notice_sharing(struct notices *notices, enum pmu_sharing sharing)
{
    struct buffer users = {0};
    proc_perf_users(&users);
    notices_printf(notices, "other-users",
                   "other programs are using hardware counters, so events take turns one by one%s; "
                   "%s%s",
                   sharing == SHARING_NO_COLUMNS ? ", and functions have no IPC" : "",
                   users.size ? "perf events are open in " : "look for perf or a monitoring agent",
                   buffer_text(&users));
    buffer_free(&users);
}

static bool groups_are_starved(const struct contention *contention, const struct plan_view *plan,
                               double flexible)
{
    const struct counter_demand *demand = &contention->demands[plan->conditions.sharing];
    if (plan->conditions.sharing != SHARING_NONE)
        return flexible < demand->smallest * next_to_nothing;
    /* A brief thread may end within the first group's turn. */
    const double due = contention->use.exits ? demand->smallest : demand->mean;
    return flexible < due * (plan->fits ? short_when_steady : short_in_turns);
}

/* Single events fill whatever counters they can get, which shows how many there are. That may be a
 * fair share which a group would not get, so a return that fails is retried ever more rarely. */
static bool others_have_left(struct contention *contention, enum pmu_sharing sharing, double busy)
{
    const struct counter_demand *wanted = &contention->demands[sharing - 1];
    const struct counter_demand *now = &contention->demands[sharing];
    const double needed = fmin(wanted->pinned + wanted->largest, now->pinned + now->all);
    contention->enough_in_a_row = busy >= needed * nearly_all ? contention->enough_in_a_row + 1 : 0;
    return contention->enough_in_a_row >= 1U << 2 * MIN(contention->retries, MOST_RETRIES);
}

static enum pmu_sharing judge(struct contention *contention, const struct plan_view *plan)
{
    const enum pmu_sharing sharing = plan->conditions.sharing;
    const struct counter_use *use = &contention->use;
    const double pinned = (double)use->pinned_ns / (double)use->clock_ns;
    const double flexible = (double)use->flexible_ns / (double)use->clock_ns;
    const bool lost = pinned < contention->demands[sharing].pinned * short_when_steady &&
                      covers_every_thread(contention->target);
    if (plan->sampler_count && contention->demands[sharing].pinned > 0)
        notice_lost_sampler(contention, lost);
    if (lost || groups_are_starved(contention, plan, flexible)) {
        contention->retries += contention->just_returned;
        contention->just_returned = false;
        return MIN(sharing + 1, SHARING_NO_COLUMNS);
    }
    if (contention->just_returned)
        contention->retries = 0;
    contention->just_returned =
        sharing != SHARING_NONE && others_have_left(contention, sharing, pinned + flexible);
    return sharing - contention->just_returned;
}

struct plan_conditions contention_review(struct contention *contention,
                                         const struct plan_view *plan, bool throttled)
{
    struct target_state *target = contention->target;
    struct plan_conditions conditions = plan->conditions;
    for (size_t i = 0; i < plan->sampler_count; i++)
        conditions.count_apart |= throttled && plan->samplers[i].counts;
    const struct counter_demand *demand = &contention->demands[conditions.sharing];
    const size_t threads = target_is_per_cpu(target) ? 0 : target->tasks.threads.count;
    if (demand->pinned + demand->all == 0 ||
        contention->ticks++ % (threads / THREADS_IN_A_TICK + 1))
        return conditions;
    event_sets_switch_pinned(&target->sets, true);
    if (!sampler_was_replaced(&target->sets))
        add_use(&contention->use, target);
    if (contention->use.clock_ns >= (demand->groups + 2) * TURN_MS * NS_PER_MS) {
        conditions.sharing = judge(contention, plan);
        contention->use = (struct counter_use){0};
    }
    if (conditions.sharing > plan->conditions.sharing)
        notice_sharing(&target->notices, conditions.sharing);
    else if (conditions.sharing == SHARING_NONE)
        notices_set(&target->notices, "other-users", NULL);
    return conditions;
}

struct plan_conditions contention_at_start(struct contention *contention, struct plan *plan)
{
    const struct plan_view *view = plan_view(plan);
    struct error ignored;
    /* A plan may serve several runs. */
    if (view->conditions.sharing != SHARING_NONE)
        plan_adapt(plan, (struct plan_conditions){0}, &ignored);
    contention->demands[SHARING_NONE] = least_demand(view, contention->target->machine);
    struct plan_conditions conditions = view->conditions;
    if (plan_is_crowded_out(plan)) {
        conditions.sharing = SHARING_SINGLE_EVENTS;
        notice_sharing(&contention->target->notices, conditions.sharing);
    }
    return conditions;
}

void contention_follow(struct contention *contention, const struct plan_view *plan)
{
    struct target_state *target = contention->target;
    const enum pmu_sharing sharing = plan->conditions.sharing;
    contention->demands[sharing] = least_demand(plan, target->machine);
    contention->use = (struct counter_use){0};
    contention->enough_in_a_row = 0;
}
