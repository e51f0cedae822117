#include "collect/descriptors/event_set_open.h"

#include <errno.h>

_Static_assert((int)EVENT_FDS_MAX_GROUP >= (int)PLAN_MAX_GROUP, "event_fds must hold any group");

static bool runs_on(const struct event_part *part, int cpu)
{
    return cpu < 0 || !part->cpus || cpuset_has(part->cpus, cpu);
}

static struct perf_place place_of(const struct event_part *part, struct perf_place place)
{
    if (part->bound && place.cpu < 0)
        place.cpu = cpuset_next(part->cpus, -1);
    return place;
}

static size_t descriptors_of(const struct event_part *ring_event)
{
    return ring_event->needs_load_aux ? 2 : 1;
}

size_t event_set_inherited_cost(const struct event_sets *sets, const struct event_set *set)
{
    const struct plan_group *group = &set->config.group;
    if (is_counter_set(set))
        return group->member_count;
    size_t cost = 0;
    for (size_t i = 0; i < group->member_count; i++) {
        const struct cpuset *cpus = group->members[i].part.cpus;
        cost += cpuset_count(cpus ? cpus : &sets->cpus) * descriptors_of(&group->members[i].part);
    }
    return cost;
}

/* A leader starts disabled, so that its members and its ring are in place when it runs. */
static void set_start(const struct event_sets *sets, const struct event_set *set, bool needs_set_up,
                      struct perf_event_attr *attr)
{
    const bool wanted = (!sets->paused && !set->resting) || set->config.kind == SET_TRACKER;
    attr->disabled = !wanted || sets->before_exec || needs_set_up;
    attr->enable_on_exec = wanted && sets->before_exec;
}

static int open_counters(struct event_sets *sets, const struct event_set *set,
                         struct event_fds *fds, struct perf_place place, bool pinned)
{
    const struct plan_group *group = &set->config.group;
    place = place_of(&group->members[0].part, place);
    fds->count = group->member_count;
    for (size_t i = 0; i < group->member_count; i++) {
        if (i && !group->members[i].event && !group->members[i].padding)
            continue;
        struct perf_event_attr attr = group->members[i].part.attr;
        attr.inherit = fds->inherit;
        attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                           (fds->group_read ? PERF_FORMAT_GROUP : 0);
        attr.pinned = i == 0 && (attr.pinned || pinned);
        if (i == 0)
            set_start(sets, set, group->member_count > 1, &attr);
        const int fd = fd_budget_open(&sets->descriptors, &attr, place, fds->slots[0].fd);
        if (fd < 0)
            return fd;
        fds->slots[i].fd = fd;
    }
    if (group->member_count == 1 || sets->paused || sets->before_exec)
        return 0;
    return fd_budget_control(&sets->descriptors, fds->slots[0].fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* Opens a ring event, behind the leader that it needs, if any. That takes the next free slot. */
static int open_ring_event(struct event_sets *sets, const struct event_set *set,
                           struct event_fds *fds, struct event_part part, struct perf_place place)
{
    struct event_part leader;
    int leader_fd = -1;
    if (event_part_split_load_aux(&part, &leader)) {
        leader.attr.inherit = fds->inherit;
        set_start(sets, set, true, &leader.attr);
        leader_fd = fd_budget_open(&sets->descriptors, &leader.attr, place, -1);
        if (leader_fd < 0)
            return leader_fd;
        fds->slots[fds->count++].fd = leader_fd;
    }
    part.attr.inherit = fds->inherit;
    set_start(sets, set, false, &part.attr);
    const int fd = fd_budget_open(&sets->descriptors, &part.attr, place, leader_fd);
    if (leader_fd >= 0 && !part.attr.disabled)
        fd_budget_control(&sets->descriptors, leader_fd, PERF_EVENT_IOC_ENABLE, 0);
    return fd;
}

/* Opens the parts that run at `place` into the next free slots. */
static int open_ring_events(struct event_sets *sets, struct event_set *set, struct event_fds *fds,
                            struct perf_place place, int output)
{
    const struct fd_budget *descriptors = &sets->descriptors;
    for (size_t i = 0; i < set->config.group.member_count; i++) {
        const struct event_part *part = &set->config.group.members[i].part;
        if (!runs_on(part, place.cpu))
            continue;
        const int fd = open_ring_event(sets, set, fds, *part, place_of(part, place));
        if (fd < 0)
            return fd;
        struct event_fd *slot = &fds->slots[fds->count++];
        slot->fd = fd;
        slot->member = (uint32_t)i;
        fds->sampler = is_pinned_sampler(set);
        int result =
            fd_budget_control(descriptors, fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned)output);
        if (result == 0 &&
            (set->config.ring_set == RINGS_SAMPLES || set->config.kind == SET_SYSCALLS))
            result =
                fd_budget_control(descriptors, fd, PERF_EVENT_IOC_ID, (uintptr_t)&slot->source);
        if (result < 0)
            return result;
        if (slot->source)
            map_put_pointer(&sets->sources, slot->source, set);
    }
    return 0;
}

int event_set_open_inherited(struct event_sets *sets, struct event_set *set, uint32_t thread,
                             pid_t tid, bool inherit)
{
    const bool counts = is_counter_set(set);
    if (!counts && !rings_size(sets->rings, set->config.ring_set))
        return -ENOMEM;
    struct event_fds *fds = event_fds_create(thread, event_set_inherited_cost(sets, set));
    fds->inherit = inherit;
    /* Members are read one by one: a group read of inherited events fails while children exit. */
    int result =
        counts ? open_counters(sets, set, fds, (struct perf_place){tid, -1, -1}, false) : 0;
    for (int cpu = -1; !counts && result == 0 && (cpu = cpuset_next(&sets->cpus, cpu)) >= 0;)
        result = open_ring_events(sets, set, fds, (struct perf_place){tid, cpu, -1},
                                  rings_cpu_output(sets->rings, set->config.ring_set, cpu));
    if (result < 0) {
        event_sets_destroy_fds(sets, set, fds);
        return result;
    }
    const struct event_set *tracker = event_sets_find(sets, SET_TRACKER);
    const struct event_fds *tracking = tracker ? event_set_inherited(tracker, thread) : NULL;
    fds->tracked = !inherit || set == tracker || (tracking && tracking->count);
    fds->shared = !fds->tracked;
    vec_push(&set->inherited_fds, fds);
    event_set_inherit(set, thread, fds);
    return 0;
}

static int open_own(struct event_sets *sets, struct event_set *set, uint32_t owner,
                    struct perf_place place, int output)
{
    const struct plan_group *group = &set->config.group;
    size_t room = 0;
    for (size_t i = 0; i < group->member_count; i++)
        room += descriptors_of(&group->members[i].part);
    struct event_fds *fds = event_fds_create(owner, room);
    fds->group_read = group->member_count > 1;
    const bool pinned = group->hardware && sets->pin_rows && place.cpu < 0;
    const int result = is_counter_set(set) ? open_counters(sets, set, fds, place, pinned)
                                           : open_ring_events(sets, set, fds, place, output);
    if (result < 0)
        event_sets_destroy_fds(sets, set, fds);
    else
        map_put_pointer(&set->own, owner, fds);
    return result;
}

int event_set_open_own(struct event_sets *sets, struct event_set *set, uint32_t thread, pid_t tid)
{
    const int output = is_counter_set(set)
                           ? 0
                           : rings_thread_output(sets->rings, thread, tid, sets->thread_ring_size);
    return output < 0 ? output
                      : open_own(sets, set, thread, (struct perf_place){tid, -1, -1}, output);
}

int event_set_open_cpu(struct event_sets *sets, struct event_set *set, struct perf_place place)
{
    const bool counts = is_counter_set(set);
    if (counts && !runs_on(&set->config.group.members[0].part, place.cpu))
        return 0;
    const int output = counts ? 0 : rings_cpu_output(sets->rings, set->config.ring_set, place.cpu);
    return output < 0 ? -ENOMEM : open_own(sets, set, (uint32_t)place.cpu, place, output);
}
