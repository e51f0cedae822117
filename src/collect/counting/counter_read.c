#include "collect/counting/counter_read.h"

enum read_extent {
    READ_ALL,
    READ_CLOCKS, /* of every thread, and the rest of those that ran */
    READ_ACTIVE,
};

static bool may_have_run(const struct event_sets *sets, uint32_t serial)
{
    const struct event_fds *clock = event_set_row(sets->clock, serial);
    if (!clock)
        clock = event_set_inherited(sets->clock, serial);
    return !clock || clock == sets->clock->unknown_inherited || clock->advanced;
}

/* Inherited counters can be older than their owner's own, so their clock is asked too. */
static bool may_have_moved(const struct event_sets *sets, const struct event_fds *inherited)
{
    const struct event_fds *clock = event_set_inherited(sets->clock, inherited->owner);
    return may_have_run(sets, inherited->owner) || (clock && clock->advanced);
}

static void read_inherited(const struct event_sets *sets, const struct event_set *set,
                           enum read_extent extent, bool unconditional)
{
    vec_each_pointer (inherited, &set->inherited_fds) {
        const bool always =
            inherited->shared || set->warming || extent == READ_ALL ||
            (set == sets->clock && (extent == READ_CLOCKS || may_have_moved(sets, inherited)));
        if (unconditional ? always : !always && may_have_moved(sets, inherited))
            event_fds_read(inherited, &sets->descriptors);
    }
}

/* Inherited counters are read before the threads' own. The other way round, what a thread did
 * between the two reads would count as unattributed now, and again in its row later. */
static void read_counters(const struct event_sets *sets, struct tasks *tasks,
                          enum read_extent extent)
{
    read_inherited(sets, sets->clock, extent, true);
    vec_each_pointer (set, &sets->all)
        if (is_read_set(set) && set != sets->clock)
            read_inherited(sets, set, extent, true);
    map_each (own, &sets->clock->own)
        if (extent != READ_ACTIVE || may_have_run(sets, (uint32_t)own->key))
            event_fds_read(own->pointer, &sets->descriptors);
    vec_each_pointer (set, &sets->all) {
        if (!is_read_set(set) || set == sets->clock)
            continue;
        read_inherited(sets, set, extent, false);
        map_each (own, &set->own)
            if (may_have_run(sets, (uint32_t)own->key))
                event_fds_read(own->pointer, &sets->descriptors);
    }
    counters_mark_threads(sets, tasks);
}

void counters_read(const struct event_sets *sets, struct tasks *tasks, bool all)
{
    read_counters(sets, tasks, all ? READ_ALL : READ_CLOCKS);
}

/* A shared counter holds what an idle thread has done since, so its row must hold that too. */
void counters_read_active(const struct event_sets *sets, struct tasks *tasks)
{
    bool shared = false;
    vec_each_pointer (inherited, &sets->clock->inherited_fds)
        shared |= inherited->shared;
    read_counters(sets, tasks, shared ? READ_CLOCKS : READ_ACTIVE);
}

void counters_mark_threads(const struct event_sets *sets, struct tasks *tasks)
{
    const struct event_set *tracker = event_sets_find(sets, SET_TRACKER);
    vec_each_pointer (thread, &tasks->threads) {
        const bool active = may_have_run(sets, thread->serial);
        const bool has_row = event_set_row(sets->clock, thread->serial);
        const bool counted = has_row || !active || thread->proc_row.used;
        thread->changed |= thread->counts.counted != counted;
        thread->counts.counted = counted;
        thread->activity.ran |= has_row && active;
        if (active && !event_set_inherited(tracker, thread->serial) &&
            event_set_covers(sets->clock, thread->serial))
            thread->process->untracked = true;
    }
}
