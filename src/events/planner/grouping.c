/* Puts newly counted events into groups. If everything fits the counters, each core PMU gets one
 * group. If not, events are joined into small groups, a {group} or a ratio at a time, for as long
 * as the result is seen to run. */
#include "base/text/text.h"
#include "events/names/pmu.h"
#include "events/planner/plan_builder.h"

struct trial {
    VEC(struct probe_member) members;
};

/* The new events of one core PMU. Those with the same `cluster` will share a group. */
struct placement {
    const struct drafting *drafting;
    const struct cpuset *cpus;
    struct newcomer {
        const struct resolved_event *spec;
        const struct event_part *part;
        size_t cluster;
    } newcomers[PLAN_MAX_EVENTS];
    size_t count;
};

static size_t core_count(const struct drafting *drafting)
{
    const size_t count = machine_pmus(drafting->bench->machine)->core_count;
    return count ? count : 1;
}

/* A part's `cpus` identifies its core PMU. */
static const struct cpuset *core_cpus(const struct drafting *drafting, size_t core)
{
    const struct pmu_list *pmus = machine_pmus(drafting->bench->machine);
    return pmus->core_count ? pmus->all.items[core].cpus : NULL;
}

static bool is_on(const struct event_part *part, const struct cpuset *cpus)
{
    return part->cpus == cpus ||
           (part->bound && (!cpus || cpuset_has(cpus, cpuset_next(part->cpus, -1))));
}

static bool group_is_on(const struct plan_group *group, const struct cpuset *cpus)
{
    return group->hardware && is_on(&group->members[0].part, cpus);
}

static void trial_add(struct trial *trial, const struct plan_group *group)
{
    for (size_t i = 0; i < group->member_count; i++)
        if (i == 0 || group->members[i].event)
            vec_push(&trial->members, (struct probe_member){group->members[i].part, i == 0});
}

/* Tries `extra`, which may be NULL, beside what is pinned, and with `all` beside every group. */
static bool runs(const struct drafting *drafting, const struct cpuset *cpus,
                 const struct plan_group *extra, bool all)
{
    struct trial trial = {0};
    vec_each (sampler, &drafting->draft->samplers)
        for (size_t i = 0; i < sampler->part_count; i++)
            if (sampler->spec->event.hardware && is_on(&sampler->parts[i], cpus) &&
                (all || sampler->parts[i].attr.pinned))
                vec_push(&trial.members, (struct probe_member){sampler->parts[i], true});
    vec_each (group, &drafting->draft->groups)
        if (group != extra && group_is_on(group, cpus) &&
            (all || group->members[0].part.attr.pinned))
            trial_add(&trial, group);
    if (extra)
        trial_add(&trial, extra);
    const bool result =
        capabilities_runs(drafting->bench, trial.members.items, trial.members.count);
    vec_free(&trial.members);
    return result;
}

bool grouping_all_run(const struct drafting *drafting)
{
    for (size_t core = 0; core < core_count(drafting); core++)
        if (!runs(drafting, core_cpus(drafting, core), NULL, true))
            return false;
    return true;
}

bool grouping_each_runs(const struct drafting *drafting)
{
    for (size_t core = 0; core < core_count(drafting); core++) {
        const struct cpuset *cpus = core_cpus(drafting, core);
        vec_each (group, &drafting->draft->groups)
            if (group_is_on(group, cpus) && !runs(drafting, cpus, group, false))
                return false;
    }
    return true;
}

static bool add_member(struct plan_group *group, const struct event *event, struct event_part part)
{
    if (group->member_count == PLAN_MAX_GROUP)
        return false;
    part.attr.pinned &= group->member_count == 0; /* only a leader may be pinned */
    group->members[group->member_count++] = (struct plan_member){event, part};
    return true;
}

/* Intel's top-down events need `slots` to lead: the user's own if it is there, else a nameless one.
 * Returns the newcomer that leads, or NULL. */
static const struct newcomer *add_slots_leader(const struct placement *placement, size_t cluster,
                                               struct plan_group *group)
{
    const struct newcomer *end = placement->newcomers + placement->count;
    const struct newcomer *follower = placement->newcomers;
    while (follower < end && (follower->cluster != cluster || !follower->part->needs_slots))
        follower++;
    if (follower == end)
        return NULL;
    const struct event_part slots = resolved_event_slots_leader(follower->part);
    for (const struct newcomer *other = placement->newcomers; other < end; other++) {
        if (other->cluster == cluster && other->part->attr.type == slots.attr.type &&
            other->part->attr.config == slots.attr.config) {
            add_member(group, &other->spec->event, *other->part);
            return other;
        }
    }
    add_member(group, NULL, slots);
    return NULL;
}

/* False if the cluster is too large for a group. */
static bool make_group(const struct placement *placement, size_t cluster, struct plan_group *out)
{
    *out = (struct plan_group){.hardware = true};
    const struct newcomer *leader = add_slots_leader(placement, cluster, out);
    for (size_t i = 0; i < placement->count; i++) {
        const struct newcomer *newcomer = &placement->newcomers[i];
        if (newcomer->cluster == cluster && newcomer != leader &&
            !add_member(out, &newcomer->spec->event, *newcomer->part))
            return false;
    }
    return true;
}

/* Joins the clusters of the chosen newcomers, a bit for each, if the group that they make runs. */
static bool join(struct placement *placement, uint64_t chosen, bool beside_all)
{
    if (!chosen)
        return true;
    const struct newcomer *first = &placement->newcomers[__builtin_ctzll(chosen)];
    uint64_t clusters = 0;
    for (size_t i = 0; i < placement->count; i++) {
        const struct newcomer *other = &placement->newcomers[i];
        if (!(chosen >> i & 1))
            continue;
        if (other->part->attr.pinned != first->part->attr.pinned ||
            other->spec->modifiers.cpu != first->spec->modifiers.cpu)
            return false;
        clusters |= UINT64_C(1) << other->cluster;
    }
    if (!beside_all && __builtin_popcountll(clusters) == 1)
        return true;
    struct placement joined = *placement;
    for (size_t i = 0; i < joined.count; i++)
        if (clusters >> joined.newcomers[i].cluster & 1)
            joined.newcomers[i].cluster = first->cluster;
    struct plan_group group;
    if (!make_group(&joined, first->cluster, &group) ||
        !runs(placement->drafting, placement->cpus, &group, beside_all))
        return false;
    *placement = joined;
    return true;
}

/* Joins as many as will run together, then starts afresh with the rest. */
static void join_in_runs(struct placement *placement, uint64_t chosen)
{
    if (join(placement, chosen, false))
        return;
    uint64_t run = 0;
    for (size_t i = 0; i < placement->count; i++) {
        const uint64_t next = chosen & UINT64_C(1) << i;
        if (next)
            run = join(placement, run | next, false) ? run | next : next;
    }
}

static unsigned brace_of(const struct placement *placement, size_t index)
{
    const struct listed_event *listed =
        wishes_find(placement->drafting->wishes, placement->newcomers[index].spec);
    return listed ? listed->brace : 0;
}

static void join_braces(struct placement *placement)
{
    uint64_t done = 0;
    for (size_t first = 0; first < placement->count; first++) {
        const unsigned brace = brace_of(placement, first);
        uint64_t chosen = 0;
        for (size_t i = first; brace && i < placement->count; i++)
            chosen |= (uint64_t)(brace_of(placement, i) == brace) << i;
        join_in_runs(placement, chosen & ~done);
        done |= chosen;
    }
}

static void join_top_down(struct placement *placement)
{
    uint64_t chosen = 0;
    for (size_t i = 0; i < placement->count; i++)
        chosen |= (uint64_t)placement->newcomers[i].part->needs_slots << i;
    for (size_t i = 0; chosen && i < placement->count; i++) {
        const struct event_part *part = placement->newcomers[i].part;
        chosen |= (uint64_t)(part->attr.config == resolved_event_slots_leader(part).attr.config)
                  << i;
    }
    join_in_runs(placement, chosen);
}

/* Misses per instruction come last: they all want `instructions`, and would crowd its group. */
static void join_ratios(struct placement *placement, bool per_instruction)
{
    vec_each (bound, &placement->drafting->draft->metrics) {
        if (bound->if_sampled || text_ends_with(bound->metric->name, "_mpki") != per_instruction)
            continue;
        uint64_t chosen = 0;
        for (size_t i = 0; i < placement->count; i++)
            for (size_t input = 0; input < FORMULA_MAX_NAMES; input++)
                chosen |= (uint64_t)(bound->inputs[input] == placement->newcomers[i].spec) << i;
        join(placement, chosen, false);
    }
}

static bool is_placed(const struct draft *draft, const struct resolved_event *spec)
{
    vec_each (group, &draft->groups)
        for (size_t i = 0; i < group->member_count; i++)
            if (group->members[i].event == &spec->event)
                return true;
    return false;
}

static bool needs_group(const struct drafting *drafting, const struct use *use)
{
    return use->counted && resolved_event_is_available(use->spec) &&
           !is_placed(drafting->previous, use->spec);
}

static void place_on_core(const struct drafting *drafting, const struct cpuset *cpus)
{
    struct draft *draft = drafting->draft;
    struct placement placement = {.drafting = drafting, .cpus = cpus};
    uint64_t ordinary = 0;
    for (const struct use *use = draft->uses; use < draft->uses + draft->use_count; use++) {
        const struct event *event = &use->spec->event;
        const struct event_part *part = NULL;
        for (size_t i = 0; event->hardware && i < event->part_count; i++)
            part = is_on(&event->parts[i], cpus) ? &event->parts[i] : part;
        if (!part || !needs_group(drafting, use))
            continue;
        ordinary |= (uint64_t)(!part->attr.pinned && !part->bound) << placement.count;
        placement.newcomers[placement.count] = (struct newcomer){use->spec, part, placement.count};
        placement.count++;
    }
    /* Events pinned with :D stay apart, and would take counters that this trial leaves out. */
    if ((size_t)__builtin_popcountll(ordinary) != placement.count ||
        !join(&placement, ordinary, true)) {
        join_top_down(&placement);
        join_braces(&placement);
        join_ratios(&placement, false);
        join_ratios(&placement, true);
    }
    struct plan_group group;
    for (size_t cluster = 0; cluster < placement.count; cluster++)
        if (make_group(&placement, cluster, &group) && group.member_count)
            vec_push(&draft->groups, group);
}

static void place_alone(struct draft *draft, const struct event *event)
{
    for (size_t i = 0; i < event->part_count; i++) {
        struct plan_group group = {0};
        add_member(&group, event, event->parts[i]);
        vec_push(&draft->groups, group);
    }
}

static bool is_counted(const struct draft *draft, const struct event *event)
{
    for (size_t i = 0; i < draft->use_count; i++)
        if (&draft->uses[i].spec->event == event)
            return draft->uses[i].counted;
    return false;
}

static void carry_over(const struct drafting *drafting)
{
    vec_each (old, &drafting->previous->groups) {
        struct plan_group group = *old;
        bool needed = false;
        for (size_t i = 0; i < group.member_count; i++) {
            if (!is_counted(drafting->draft, group.members[i].event))
                group.members[i].event = NULL;
            needed |= group.members[i].event != NULL;
        }
        if (needed)
            vec_push(&drafting->draft->groups, group);
    }
}

void grouping_run(const struct drafting *drafting)
{
    struct draft *draft = drafting->draft;
    carry_over(drafting);
    if (!draft->groups.count)
        place_alone(draft, &draft->clock->event);
    for (const struct use *use = draft->uses; use < draft->uses + draft->use_count; use++)
        if (!use->spec->event.hardware && use->spec != draft->clock && needs_group(drafting, use))
            place_alone(draft, &use->spec->event);
    for (size_t core = 0; core < core_count(drafting); core++)
        place_on_core(drafting, core_cpus(drafting, core));
    draft->fits = grouping_all_run(drafting);
}
