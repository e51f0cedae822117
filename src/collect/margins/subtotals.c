#include "collect/margins/subtotals.h"

#include <sys/param.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "collect/counting/count_matrix.h"

enum {
    READINGS_WANTED = 20, /* in an interval, and in a run that is shorter than one */
    SHORTEST_MS = 16,     /* a few of the kernel's turns */
    LONGEST_MS = 100,
    US_PER_READ = 500, /* one read takes a few microseconds, so this keeps the cost under 1% */
};

static bool competes(const struct event_set *set)
{
    return is_counter_set(set) && set->config.group.hardware && !set->warming;
}

/* Inherited counters are read first, as at a tick. */
static void read_counters(const struct event_sets *sets)
{
    vec_each (set, &sets->all) {
        if (!competes(*set))
            continue;
        vec_each (inherited, &(*set)->inherited_fds)
            event_fds_read(*inherited, &sets->descriptors);
        map_each (own, &(*set)->own)
            event_fds_read(own->pointer, &sets->descriptors);
    }
}

/* What one site has counted in this interval. A thread's own counters and those that it inherited
 * are enabled for the same time, and each may run while the other does not. */
static struct counter_value sum_site(struct counter_site site)
{
    struct counter_value inherited = {0};
    struct counter_value own = {0};
    vec_each (fds, &site.set->inherited_fds)
        counter_value_add(&inherited, matrix_site_value(site, *fds));
    map_each (fds, &site.set->own)
        counter_value_add(&own, matrix_site_value(site, fds->pointer));
    return (struct counter_value){inherited.raw + own.raw, MAX(inherited.enabled, own.enabled),
                                  inherited.running + own.running};
}

static struct counter_value sum_event(const struct target_state *target, const struct event *event)
{
    struct counter_sites where = {0};
    struct counter_value sum = {0};
    matrix_find_sites(&target->sets, event, &where);
    vec_each (site, &where.sites) {
        const struct counter_value part = sum_site(*site);
        sum.raw += part.raw;
        sum.running += part.running;
        /* A thread's counters on each core type are all enabled for the whole of its time. */
        sum.enabled =
            target_is_per_cpu(target) ? sum.enabled + part.enabled : MAX(sum.enabled, part.enabled);
    }
    vec_free(&where.sites);
    return sum;
}

static bool is_scaled(const struct event *event)
{
    return event->hardware && event->status == STATUS_OK && event->reach == REACH_THREAD;
}

static bool is_active(const struct subtotals *subtotals)
{
    return subtotals->multiplexed || !subtotals->target->sets.pin_rows;
}

static void report(struct subtotals *subtotals)
{
    const struct emitted_plan *emitted = subtotals->emitted;
    while (subtotals->reported.count < emitted->events.count)
        vec_push(&subtotals->reported, (struct counter_value){0});
    for (size_t i = 0; i < emitted->events.count; i++) {
        const struct event *event = emitted->events.items[i].event;
        if (!is_scaled(event))
            continue;
        struct counter_value *before = &subtotals->reported.items[i];
        const struct counter_value now = sum_event(subtotals->target, event);
        /* The sums fall when a thread's own counters are taken away. */
        if (now.enabled > before->enabled && now.raw >= before->raw)
            queue_add_record(subtotals->target->queue, RECORD_SUBTOTAL)->subtotal =
                (struct subtotal_record){
                    .event = event->id,
                    .raw = (double)(now.raw - before->raw) * event->scale,
                    .enabled_ns = now.enabled - before->enabled,
                    .running_ns = saturating_sub(now.running, before->running),
                };
        *before = now;
    }
}

/* When to read next, or 0 if that must wait for the tick. The gaps vary, so that the readings keep
 * step with nothing. */
static uint64_t next_reading(const struct subtotals *subtotals, uint64_t now, uint64_t delay_ns)
{
    const struct target_state *target = subtotals->target;
    size_t reads = 0;
    vec_each (set, &target->sets.all)
        if (competes(*set))
            reads += (*set)->config.group.member_count *
                     (target_is_per_cpu(target) ? (*set)->own.count : target->tasks.threads.count);
    const uint64_t wanted = MIN(delay_ns, now - subtotals->began_ns) / READINGS_WANTED;
    const uint64_t least = MAX(SHORTEST_MS * NS_PER_MS, reads * US_PER_READ * NS_PER_US);
    const uint64_t gap = MAX(MIN(wanted, LONGEST_MS * NS_PER_MS), least);
    return reads && gap < delay_ns ? now + gap * 3 / 4 + hash_number(now) % (gap / 2) : 0;
}

uint64_t subtotals_work(struct subtotals *subtotals, uint64_t delay_ns)
{
    struct target_state *target = subtotals->target;
    if (!is_active(subtotals) || target->sets.paused) {
        rotation_shift_free(&subtotals->shift, &target->sets.descriptors);
        subtotals->read_ns = 0;
        return 0;
    }
    const uint64_t now = clock_now();
    if (!subtotals->began_ns)
        subtotals->began_ns = now;
    if (subtotals->shift.end_ns && now >= subtotals->shift.end_ns)
        rotation_shift_end(&subtotals->shift, &target->sets.descriptors);
    const bool due = subtotals->read_ns && now >= subtotals->read_ns;
    if (due) {
        read_counters(&target->sets);
        report(subtotals);
        vec_each (set, &target->sets.all)
            if (competes(*set))
                rotation_shift_cover(&subtotals->shift, target, *set);
        rotation_shift_begin(&subtotals->shift, &target->sets.descriptors, now);
    }
    if (due || !subtotals->read_ns)
        subtotals->read_ns = next_reading(subtotals, now, delay_ns);
    return subtotals->shift.end_ns ? subtotals->shift.end_ns : subtotals->read_ns;
}

void subtotals_end_interval(struct subtotals *subtotals)
{
    struct counter_value all = {0};
    bool multiplexed = false;
    vec_each (entry, &subtotals->emitted->events) {
        if (!is_scaled(entry->event))
            continue;
        const struct counter_value sum = sum_event(subtotals->target, entry->event);
        multiplexed |= !counter_value_whole(sum);
        counter_value_add(&all, sum);
    }
    if (multiplexed || is_active(subtotals))
        report(subtotals);
    /* An interval in which the target slept says nothing about the counters. */
    if (all.enabled)
        subtotals->multiplexed = multiplexed;
    subtotals->reported.count = 0;
    rotation_shift_drop_idle(&subtotals->shift, &subtotals->target->sets.descriptors);
}

void subtotals_free(struct subtotals *subtotals)
{
    rotation_shift_free(&subtotals->shift, &subtotals->target->sets.descriptors);
    vec_free(&subtotals->reported);
}
