/* Opens and closes the taps of a layer. */
#include "collect/descriptors/event_sets.h"

#include <errno.h>

_Static_assert((int)TAP_MAX_GROUP >= (int)PLAN_MAX_GROUP, "a tap must hold any group");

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

size_t layers_family_cost(const struct layers *layers, const struct layer *layer)
{
    const struct plan_group *group = &layer->spec.group;
    if (layer_counts(&layer->spec))
        return group->member_count;
    size_t cost = 0;
    for (size_t i = 0; i < group->member_count; i++) {
        const struct cpuset *cpus = group->members[i].part.cpus;
        cost += cpuset_count(cpus ? cpus : &layers->cpus);
    }
    return cost;
}

void layers_close_tap(struct layers *layers, const struct layer *layer, struct tap *tap)
{
    if (!layer_counts(&layer->spec) && layers->overflowed)
        layers->lost += tap_newly_lost(tap, &layers->descriptors);
    tap_close(tap, &layers->descriptors);
}

void layers_destroy_tap(struct layers *layers, const struct layer *layer, struct tap *tap)
{
    if (!tap)
        return;
    layers_close_tap(layers, layer, tap);
    for (size_t i = 0; !layer_counts(&layer->spec) && i < tap->count; i++)
        map_remove(&layers->sources, tap->slots[i].source);
    free(tap);
}

/* A leader starts disabled, so that its members and its ring are in place when it runs. */
static void set_start(const struct layers *layers, const struct layer *layer, bool needs_set_up,
                      struct perf_event_attr *attr)
{
    const bool wanted = !layers->paused || layer->spec.kind == LAYER_TRACKER;
    attr->disabled = !wanted || layers->before_exec || needs_set_up;
    attr->enable_on_exec = wanted && layers->before_exec;
}

static int open_counters(struct layers *layers, const struct layer *layer, struct tap *tap,
                         struct perf_place place, bool pinned)
{
    const struct plan_group *group = &layer->spec.group;
    place = place_of(&group->members[0].part, place);
    for (size_t i = 0; i < group->member_count; i++) {
        if (i && !group->members[i].event)
            continue;
        struct perf_event_attr attr = group->members[i].part.attr;
        attr.inherit = tap->inherited;
        attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                           (tap->group_read ? PERF_FORMAT_GROUP : 0);
        attr.pinned = i == 0 && (attr.pinned || pinned);
        if (i == 0)
            set_start(layers, layer, group->member_count > 1, &attr);
        const int fd = fd_budget_open(&layers->descriptors, &attr, place, tap->slots[0].fd);
        if (fd < 0)
            return fd;
        tap->slots[i].fd = fd;
    }
    if (group->member_count == 1 || layers->paused || layers->before_exec)
        return 0;
    return fd_budget_control(&layers->descriptors, tap->slots[0].fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* Opens the parts that run at `place` into the tap's next slots. */
static int open_ring_events(struct layers *layers, struct layer *layer, struct tap *tap,
                            struct perf_place place, int output)
{
    const struct fd_budget *descriptors = &layers->descriptors;
    for (size_t i = 0; i < layer->spec.group.member_count; i++) {
        const struct event_part *part = &layer->spec.group.members[i].part;
        if (!runs_on(part, place.cpu))
            continue;
        struct perf_event_attr attr = part->attr;
        attr.inherit = tap->inherited;
        set_start(layers, layer, false, &attr);
        const int fd = fd_budget_open(&layers->descriptors, &attr, place_of(part, place), -1);
        if (fd < 0)
            return fd;
        struct tap_slot *slot = &tap->slots[tap->count++];
        slot->fd = fd;
        int result =
            fd_budget_control(descriptors, fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned)output);
        if (result == 0 && layer->spec.bank == BANK_SAMPLES)
            result =
                fd_budget_control(descriptors, fd, PERF_EVENT_IOC_ID, (uintptr_t)&slot->source);
        if (result < 0)
            return result;
        if (slot->source)
            map_put_pointer(&layers->sources, slot->source, layer);
    }
    return 0;
}

static struct tap *create_tap(const struct layer *layer, uint32_t owner, size_t room)
{
    struct tap *tap = tap_create(owner, room);
    if (!layer_counts(&layer->spec))
        tap->count = 0;
    return tap;
}

int layers_open_family(struct layers *layers, struct layer *layer, uint32_t thread, pid_t tid,
                       bool inherit)
{
    const bool counts = layer_counts(&layer->spec);
    if (!counts && !rings_bank_size(layers->rings, layer->spec.bank))
        return -ENOMEM;
    struct tap *tap = create_tap(layer, thread, layers_family_cost(layers, layer));
    tap->inherited = inherit;
    /* Members are read one by one: a group read of inherited events fails while children exit. */
    int result =
        counts ? open_counters(layers, layer, tap, (struct perf_place){tid, -1, -1}, false) : 0;
    for (int cpu = -1; !counts && result == 0 && (cpu = cpuset_next(&layers->cpus, cpu)) >= 0;)
        result = open_ring_events(layers, layer, tap, (struct perf_place){tid, cpu, -1},
                                  rings_bank_output(layers->rings, layer->spec.bank, cpu));
    if (result < 0) {
        layers_destroy_tap(layers, layer, tap);
        return result;
    }
    const struct layer *tracker = layers_find(layers, LAYER_TRACKER);
    const struct tap *tracking = tracker ? layer_family(tracker, thread) : NULL;
    tap->tracked = !inherit || layer == tracker || (tracking && tracking->count);
    tap->shared = !tap->tracked;
    vec_push(&layer->family_taps, tap);
    layer_join_family(layer, thread, tap);
    return 0;
}

static int open_own(struct layers *layers, struct layer *layer, uint32_t owner,
                    struct perf_place place, int output)
{
    const struct plan_group *group = &layer->spec.group;
    struct tap *tap = create_tap(layer, owner, group->member_count);
    tap->group_read = group->member_count > 1;
    const bool pinned = group->hardware && layers->pin_rows && place.cpu < 0;
    const int result = layer_counts(&layer->spec)
                           ? open_counters(layers, layer, tap, place, pinned)
                           : open_ring_events(layers, layer, tap, place, output);
    if (result < 0)
        layers_destroy_tap(layers, layer, tap);
    else
        map_put_pointer(&layer->own, owner, tap);
    return result;
}

int layers_open_own(struct layers *layers, struct layer *layer, uint32_t thread, pid_t tid)
{
    const int output = layer_counts(&layer->spec) ? 0
                                                  : rings_thread_output(layers->rings, thread, tid,
                                                                        layers->thread_ring_size);
    return output < 0 ? output
                      : open_own(layers, layer, thread, (struct perf_place){tid, -1, -1}, output);
}

int layers_open_cpu(struct layers *layers, struct layer *layer, struct perf_place place)
{
    const bool counts = layer_counts(&layer->spec);
    if (counts && !runs_on(&layer->spec.group.members[0].part, place.cpu))
        return 0;
    const int output = counts ? 0 : rings_bank_output(layers->rings, layer->spec.bank, place.cpu);
    return output < 0 ? -ENOMEM : open_own(layers, layer, (uint32_t)place.cpu, place, output);
}
