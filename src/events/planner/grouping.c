#include "events/planner/grouping.h"

#include "base/text/text.h"
#include "events/planner/trials/group_trials.h"

/* The new events of one core PMU. Those with the same `cluster` will share a group. */
struct core_placement {
    const struct planner *planner;
    const struct cpuset *cpus;
    struct ungrouped {
        const struct resolved_event *resolved;
        const struct event_part *part;
        size_t cluster;
        unsigned brace;
    } entries[PLAN_MAX_EVENTS];
    size_t count;
};

static bool add_member(struct plan_group *group, const struct event *event, struct event_part part)
{
    if (group->member_count == PLAN_MAX_GROUP)
        return false;
    part.attr.pinned &= group->member_count == 0; /* only a leader may be pinned */
    group->members[group->member_count++] = (struct plan_member){.event = event, .part = part};
    return true;
}

/* The kernel hands out counters in order, so a group's last members take any dead ones. */
static bool add_padding(const struct planner *planner, struct plan_group *group)
{
    for (size_t i = 0; group->member_count && i < planner->caps->unusable_counters; i++) {
        if (!add_member(group, NULL, planner->caps->padding))
            return false;
        group->members[group->member_count - 1].padding = true;
    }
    return true;
}

/* Intel's top-down events need `slots` to lead: the user's own if it is there, else a nameless one.
 * Returns the entry that leads, or NULL. */
static const struct ungrouped *add_slots_leader(const struct core_placement *placement,
                                                size_t cluster, struct plan_group *group)
{
    const struct ungrouped *end = placement->entries + placement->count;
    const struct ungrouped *follower = placement->entries;
    while (follower < end && (follower->cluster != cluster || !follower->part->needs_slots))
        follower++;
    if (follower == end)
        return NULL;
    const struct event_part slots = resolved_event_slots_leader(follower->part);
    for (const struct ungrouped *other = placement->entries; other < end; other++) {
        if (other->cluster == cluster && other->part->attr.type == slots.attr.type &&
            other->part->attr.config == slots.attr.config) {
            add_member(group, &other->resolved->event, *other->part);
            return other;
        }
    }
    add_member(group, NULL, slots);
    return NULL;
}

/* False if the cluster is too large for a group. */
static bool make_group(const struct core_placement *placement, size_t cluster,
                       struct plan_group *out)
{
    *out = (struct plan_group){.hardware = true};
    const struct ungrouped *leader = add_slots_leader(placement, cluster, out);
    for (size_t i = 0; i < placement->count; i++) {
        const struct ungrouped *entry = &placement->entries[i];
        if (entry->cluster == cluster && entry != leader &&
            !add_member(out, &entry->resolved->event, *entry->part))
            return false;
    }
    return add_padding(placement->planner, out);
}

/* Joins the clusters of the chosen entries, a bit for each, if the group that they make runs. */
static bool join(struct core_placement *placement, uint64_t chosen, bool beside_all)
{
    if (!chosen)
        return true;
    const struct ungrouped *first = &placement->entries[__builtin_ctzll(chosen)];
    uint64_t clusters = 0;
    for (size_t i = 0; i < placement->count; i++) {
        const struct ungrouped *other = &placement->entries[i];
        if (!(chosen >> i & 1))
            continue;
        if (other->part->attr.pinned != first->part->attr.pinned ||
            other->resolved->modifiers.cpu != first->resolved->modifiers.cpu)
            return false;
        clusters |= UINT64_C(1) << other->cluster;
    }
    if (!beside_all && __builtin_popcountll(clusters) == 1)
        return true;
    struct core_placement joined = *placement;
    for (size_t i = 0; i < joined.count; i++)
        if (clusters >> joined.entries[i].cluster & 1)
            joined.entries[i].cluster = first->cluster;
    struct plan_group group;
    if (!make_group(&joined, first->cluster, &group) ||
        !trial_runs(placement->planner, placement->cpus, &group, beside_all ? TRIAL_BESIDE_ALL : 0))
        return false;
    *placement = joined;
    return true;
}

/* Joins as many as will run together, then starts afresh with the rest. */
static void join_in_runs(struct core_placement *placement, uint64_t chosen)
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

static void join_braces(struct core_placement *placement)
{
    uint64_t done = 0;
    for (size_t first = 0; first < placement->count; first++) {
        const unsigned brace = placement->entries[first].brace;
        uint64_t chosen = 0;
        for (size_t i = first; brace && i < placement->count; i++)
            chosen |= (uint64_t)(placement->entries[i].brace == brace) << i;
        join_in_runs(placement, chosen & ~done);
        done |= chosen;
    }
}

static void join_top_down(struct core_placement *placement)
{
    uint64_t chosen = 0;
    for (size_t i = 0; i < placement->count; i++)
        chosen |= (uint64_t)placement->entries[i].part->needs_slots << i;
    for (size_t i = 0; chosen && i < placement->count; i++) {
        const struct event_part *part = placement->entries[i].part;
        chosen |= (uint64_t)(part->attr.config == resolved_event_slots_leader(part).attr.config)
                  << i;
    }
    join_in_runs(placement, chosen);
}

/* Top-down's inputs share one group if that runs. If not, those of bad speculation go first: it is
 * a small difference of large counts, which must be taken over the same time. */
static void join_top_down_inputs(struct core_placement *placement)
{
    static const char *const prefixes[] = {"topdown_bad_speculation", "topdown_"};
    uint64_t run = 0;
    uint64_t seen = 0;
    for (size_t pass = 0; pass < COUNT_OF(prefixes); pass++) {
        vec_each (bound, &placement->planner->next->metrics) {
            const bool wanted = text_starts_with(bound->metric->name, prefixes[pass]);
            for (size_t input = 0; wanted && input < bound->name_count; input++) {
                uint64_t next = 0;
                for (size_t i = 0; i < placement->count; i++)
                    next |= (uint64_t)(bound->inputs[input] == placement->entries[i].resolved) << i;
                if (next & ~seen)
                    run = join(placement, run | next, false) ? run | next : next;
                seen |= next;
            }
        }
    }
}

/* Misses per instruction come last: they all want `instructions`, and would crowd its group. */
static void join_ratios(struct core_placement *placement, bool per_instruction)
{
    vec_each (bound, &placement->planner->next->metrics) {
        if (bound->if_sampled || text_ends_with(bound->metric->name, "_mpki") != per_instruction)
            continue;
        uint64_t chosen = 0;
        for (size_t i = 0; i < placement->count; i++)
            for (size_t input = 0; input < FORMULA_MAX_NAMES; input++)
                chosen |= (uint64_t)(bound->inputs[input] == placement->entries[i].resolved) << i;
        join(placement, chosen, false);
    }
}

/* With one event too many, single events keep every counter busy, and any two of them still share
 * at least half their time. Pairs would leave a counter idle. */
static bool nearly_fits(const struct core_placement *placement, uint64_t ordinary)
{
    enum {
        FEWEST_EVENTS = 4
    };
    size_t single = 0;
    for (size_t i = 0; i < placement->count; i++)
        single += placement->entries[i].cluster == i && ordinary >> i & 1;
    struct core_placement trial = *placement;
    return single == placement->count && single >= FEWEST_EVENTS &&
           !placement->planner->caps->unusable_counters && join(&trial, ordinary >> 1, true);
}

static bool needs_group(const struct event_use *use)
{
    return use->level >= USE_COUNTED && !use->carried_over &&
           resolved_event_is_available(use->resolved);
}

static void place_on_core(const struct planner *planner, const struct cpuset *cpus)
{
    struct revision *next = planner->next;
    struct core_placement placement = {.planner = planner, .cpus = cpus};
    uint64_t ordinary = 0;
    bool singles = false;
    vec_each (use, &next->uses) {
        const struct event *event = &use->resolved->event;
        const struct event_part *part = NULL;
        for (size_t i = 0; event->hardware && i < event->part_count; i++)
            part = part_is_on(&event->parts[i], cpus) ? &event->parts[i] : part;
        if (!part || !needs_group(use) || revision_sampler_counts(next, event))
            continue;
        ordinary |= (uint64_t)(!part->attr.pinned && !part->bound) << placement.count;
        const struct listed_event *listed = plan_inputs_listed(planner->inputs, use->resolved);
        placement.entries[placement.count] =
            (struct ungrouped){use->resolved, part, placement.count, listed ? listed->brace : 0};
        placement.count++;
    }
    /* Events pinned with :D stay apart, and would take counters that this trial leaves out. */
    if (planner->inputs->conditions.sharing != SHARING_NONE) {
        join_top_down(&placement);
    } else if ((size_t)__builtin_popcountll(ordinary) != placement.count ||
               !join(&placement, ordinary, true)) {
        join_top_down(&placement);
        join_braces(&placement);
        join_top_down_inputs(&placement);
        singles = nearly_fits(&placement, ordinary);
        for (int per_instruction = 0; !singles && per_instruction < 2; per_instruction++)
            join_ratios(&placement, per_instruction);
    }
    struct plan_group group;
    for (size_t cluster = 0; cluster < placement.count; cluster++)
        if (make_group(&placement, cluster, &group) && group.member_count) {
            group.nearly_fits = singles;
            vec_push(&next->groups, group);
        }
}

static void place_alone(struct revision *next, const struct event *event)
{
    for (size_t i = 0; i < event->part_count; i++) {
        struct plan_group group = {0};
        add_member(&group, event, event->parts[i]);
        vec_push(&next->groups, group);
    }
}

/* Hardware events are grouped afresh when one passes to a sampler, or the sharing changes. */
static bool must_regroup(const struct planner *planner)
{
    vec_each (group, &planner->previous->groups)
        for (size_t i = 0; !group->rows_only && i < group->member_count; i++)
            if (revision_sampler_counts(planner->next, group->members[i].event))
                return true;
    return planner->inputs->conditions.sharing != planner->previous->inputs.conditions.sharing;
}

/* Keeps each old group that still has a counted event. Its other members drop out. */
static void carry_over(const struct planner *planner)
{
    const bool regroup = must_regroup(planner);
    vec_each (old, &planner->previous->groups) {
        if (old->rows_only || (old->hardware && regroup))
            continue;
        struct plan_group group = *old;
        bool needed = false;
        for (size_t i = 0; i < group.member_count; i++) {
            const struct event *event = group.members[i].event;
            group.members[i].event = NULL;
            vec_each (use, &planner->next->uses) {
                if (&use->resolved->event == event && use->level >= USE_COUNTED) {
                    group.members[i].event = event;
                    needed = use->carried_over = true;
                }
            }
        }
        if (needed)
            vec_push(&planner->next->groups, group);
    }
}

/* Gives threads counters of their own for the events that samplers count, if those are idle. */
static bool place_rows(const struct planner *planner)
{
    struct revision *next = planner->next;
    const size_t placed = next->groups.count;
    for (size_t core = 0; core < planner_core_count(planner); core++) {
        struct plan_group group = {.hardware = true, .rows_only = true};
        vec_each (sampler, &next->samplers) {
            const struct event *event = &sampler->resolved->event;
            for (size_t i = 0; sampler->counts && i < event->part_count; i++)
                if (part_is_on(&event->parts[i], planner_core_cpus(planner, core)))
                    add_member(&group, event, event->parts[i]);
        }
        if (group.member_count && add_padding(planner, &group))
            vec_push(&next->groups, group);
    }
    if (next->groups.count == placed || (next->fits && trial_all_run(planner, 0)))
        return true;
    next->groups.count = placed;
    return false;
}

bool grouping_place(const struct planner *planner)
{
    struct revision *next = planner->next;
    next->groups.count = 0;
    vec_each (use, &next->uses)
        use->carried_over = false;
    carry_over(planner);
    if (!next->groups.count)
        place_alone(next, &next->clock->event);
    vec_each (use, &next->uses)
        if (!use->resolved->event.hardware && use->resolved != next->clock && needs_group(use))
            place_alone(next, &use->resolved->event);
    for (size_t core = 0; core < planner_core_count(planner); core++)
        place_on_core(planner, planner_core_cpus(planner, core));
    next->fits = planner->inputs->conditions.sharing == SHARING_NONE && trial_all_run(planner, 0);
    next->rows_counted = planner->caps->per_cpu || place_rows(planner);
    return true;
}

bool grouping_each_runs(const struct planner *planner)
{
    return trial_each_runs(planner, 0);
}

bool grouping_is_crowded_out(const struct planner *planner)
{
    if (planner->next->fits)
        return !trial_all_run(planner, TRIAL_FLEXIBLE);
    return !trial_each_runs(planner, TRIAL_FLEXIBLE) && trial_each_runs(planner, 0);
}
