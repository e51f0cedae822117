#include "collect/descriptors/reconfigure.h"

#include <errno.h>

#include "collect/counting/count_sampled.h"
#include "collect/tasks/attach.h"
#include "kernel/open_error.h"

/* Leaves descriptors for the events that would write to the rings. */
enum {
    DESCRIPTORS_FOR_EACH_RING = 3
};

static const struct event_set_config *find_config(const struct open_list *list,
                                                  const struct event_set *set)
{
    vec_each (config, &list->sets)
        if (event_set_config_same(config, &set->config))
            return config;
    return NULL;
}

static bool is_open(const struct event_sets *sets, const struct event_set_config *config)
{
    vec_each_pointer (set, &sets->all)
        if (!set->retired && event_set_config_same(config, &set->config))
            return true;
    return false;
}

bool reconfigure_lacks_cpus(const struct target_state *target)
{
    struct cpuset online;
    machine_online_cpus(target->machine, &online);
    for (int cpu = -1; (cpu = cpuset_next(&online, cpu)) >= 0;)
        if (!cpuset_has(&target->sets.cpus, cpu))
            return true;
    return false;
}

/* A sampler that counts must stay until the interval is closed. */
static void close_ring_events(struct event_sets *sets, struct event_set *set)
{
    if (set->config.counts && !set->warming)
        event_sets_retire(sets, set);
    else
        event_sets_remove(sets, set);
}

static void close_ring_set(struct dispatcher *dispatcher, enum ring_set ring_set)
{
    struct event_sets *sets = &dispatcher->target->sets;
    for (size_t i = sets->all.count; i-- > 0;) {
        struct event_set *set = sets->all.items[i];
        if (is_counter_set(set) || set->config.ring_set != ring_set)
            continue;
        close_ring_events(sets, set);
        dispatcher->activity.switches_lost |= ring_set == RINGS_SWITCHES;
        if (ring_set == RINGS_TASKS)
            target_lose_tasks(dispatcher->target);
    }
    rings_close_set(sets->rings, ring_set);
}

static int open_ring_sets(struct reconfiguration *change, bool rebuild)
{
    struct event_sets *sets = &change->dispatcher->target->sets;
    const size_t *sizes = change->list.ring_size;
    for (enum ring_set ring_set = 0; ring_set < RING_SET_COUNT; ring_set++)
        if (rebuild || sizes[ring_set] != change->asked_size[ring_set]) {
            close_ring_set(change->dispatcher, ring_set);
            change->asked_size[ring_set] = 0;
        }
    size_t rings = 0;
    for (enum ring_set ring_set = 0; ring_set < RING_SET_COUNT; ring_set++)
        rings += sizes[ring_set] && !change->asked_size[ring_set] ? cpuset_count(&sets->cpus) : 0;
    int result =
        rings * DESCRIPTORS_FOR_EACH_RING > fd_budget_spare(&sets->descriptors) ? -EMFILE : 0;
    for (enum ring_set ring_set = 0; ring_set < RING_SET_COUNT; ring_set++) {
        if (result == 0 && sizes[ring_set] && !change->asked_size[ring_set])
            result = rings_open_set(sets->rings, ring_set, &sets->cpus, sizes[ring_set]);
        change->asked_size[ring_set] = sizes[ring_set];
    }
    return result;
}

static void close_stale_ring_events(struct event_sets *sets, const struct open_list *list)
{
    for (size_t i = sets->all.count; i-- > 0;)
        if (!is_counter_set(sets->all.items[i]) && !find_config(list, sets->all.items[i]))
            close_ring_events(sets, sets->all.items[i]);
}

static bool lists_kind(const struct open_list *list, enum event_set_kind kind)
{
    vec_each (config, &list->sets)
        if (config->kind == kind)
            return true;
    return false;
}

/* The last close of a tracepoint waits for grace periods in the kernel, for longer than a ring of
 * stacks takes to fill, and holds up every other close of one. So it is left until the rest are
 * done, and not waited for. */
static void close_stale_tracepoints(struct reconfiguration *change)
{
    struct event_sets *sets = &change->dispatcher->target->sets;
    VEC(int) last = {0};
    for (size_t i = sets->all.count; i-- > 0;) {
        struct event_set *set = sets->all.items[i];
        const enum event_set_kind kind = set->config.kind;
        if ((kind != SET_WAKES && kind != SET_SYSCALLS) || lists_kind(&change->list, kind))
            continue;
        if (set->config.group.members[0].part.attr.type == PERF_TYPE_TRACEPOINT)
            vec_push(&last, event_set_take_fd(set));
        event_sets_remove(sets, set);
    }
    vec_each (fd, &last)
        if (*fd >= 0)
            fd_budget_close_later(&sets->descriptors, *fd);
    vec_free(&last);
    dispatch_rings(change->dispatcher);
}

static void drop_stale(struct event_sets *sets, const struct open_list *list)
{
    for (size_t i = sets->all.count; i-- > 0;) {
        struct event_set *set = sets->all.items[i];
        const struct event_set_config *config = find_config(list, set);
        if (set->retired)
            sampler_carry_over(sets, set);
        if (!config || set->retired)
            event_sets_remove(sets, set);
        else if (is_counter_set(set))
            event_sets_retire_members(sets, set, &config->group);
        else
            set->config.counts = config->counts;
    }
}

/* Meanwhile the inherited counters take over, so the totals stay whole. */
static void close_hardware_rows(struct event_sets *sets)
{
    vec_each_pointer (set, &sets->all) {
        if (!set->config.group.hardware)
            continue;
        map_each (own, &set->own) {
            event_fds_read(own->pointer, &sets->descriptors);
            event_sets_close_fds(sets, set, own->pointer);
        }
    }
}

static void add_event_sets(struct target_state *target, const struct open_list *list)
{
    struct event_sets *sets = &target->sets;
    vec_each (config, &list->sets) {
        if (is_open(sets, config))
            continue;
        struct event_set *set = event_sets_add(sets, config);
        set->attaching = !config->group.rows_only;
        set->warming = target->measuring;
        set->resting = config->boost > 1;
    }
    if (!sets->clock)
        sets->clock = sets->all.items[sets->all.count - 1];
}

bool reconfigure_begin(struct reconfiguration *change, const struct plan_view *plan,
                       struct sampling_choice choice, struct error *err)
{
    struct target_state *target = change->dispatcher->target;
    struct event_sets *sets = &target->sets;
    const bool more_cpus = reconfigure_lacks_cpus(target);
    struct cpuset online;
    machine_online_cpus(target->machine, &online);
    for (int cpu = -1; (cpu = cpuset_next(&online, cpu)) >= 0;)
        cpuset_add(&sets->cpus, cpu);

    dispatch_rings(change->dispatcher);
    change->list = open_list_make(plan, choice, cpuset_count(&sets->cpus));
    sample_periods_apply(&change->periods, &change->list, sets, target->machine);
    change->fits = plan->fits;
    sets->thread_ring_size = change->list.thread_ring_size;
    close_stale_tracepoints(change);
    /* Without per-CPU rings, threads get rings of their own. CPUs have no such way out. */
    const int result = open_ring_sets(change, more_cpus);
    open_list_fit_stacks(&change->list, sets->rings);
    close_stale_ring_events(sets, &change->list);
    if (sets->pin_rows != plan->fits && !change->cpus) {
        close_hardware_rows(sets);
        change->rows_closed = true;
    }

    change->first_new = sets->all.count;
    add_event_sets(target, &change->list);
    if (!change->cpus)
        return attach_event_sets(change->dispatcher, err);
    if (result < 0)
        return open_error_explain(target->machine, (struct perf_place){0, -1, -1}, -result, err);
    return cpus_attach(change->cpus, err);
}

bool reconfigure_leaves_threads_uncounted(const struct reconfiguration *change)
{
    vec_each_pointer (set, &change->dispatcher->target->sets.all) {
        const struct event_set_config *config = find_config(&change->list, set);
        if (!change->cpus && config && config->counts && !set->retired && !set->complete)
            return true;
    }
    return false;
}

void reconfigure_cancel(struct reconfiguration *change)
{
    struct event_sets *sets = &change->dispatcher->target->sets;
    while (sets->all.count > change->first_new)
        event_sets_remove(sets, sets->all.items[sets->all.count - 1]);
    if (!sets->all.count)
        sets->clock = NULL;
    vec_free(&change->list.sets);
}

void reconfigure_finish(struct reconfiguration *change)
{
    struct target_state *target = change->dispatcher->target;
    struct event_sets *sets = &target->sets;
    sets->pin_rows = change->fits;
    drop_stale(sets, &change->list);
    event_sets_switch_pinned(sets, true);
    vec_free(&change->list.sets);
    vec_each_pointer (set, &sets->all) {
        set->warming = false;
        if (change->rows_closed && set->config.group.hardware)
            vec_each_pointer (thread, &target->tasks.threads)
                event_sets_drop_own(sets, set, thread->serial);
    }
    change->rows_closed = false;
    vec_each_pointer (thread, &target->tasks.threads)
        if (event_set_own(sets->clock, thread->serial))
            target_want_row(target, thread);
}
