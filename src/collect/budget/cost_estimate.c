#include "collect/budget/cost_estimate.h"

#include <math.h>

#include "base/os/clock.h"

#define SWAP_NS 800
#define LEAST_OWN_SHARE 0.15 /* of the target's time, however high the costs come out */
#define LEAST_LEFT 0.4       /* of the limit goes to thinned sources, even if counters need all */

static double unit_ns(struct unit_cost cost, const struct cost_inputs *inputs)
{
    return cost.ns + cost.timers * inputs->timer_ns;
}

/* The records a second that it would make if it were always on. On a busy machine perftop closes
 * windows late, so they hold more than their duty's share; but a timer cannot exceed its rate. */
static double full_record_rate(const struct event_set *set, const struct cost_inputs *inputs)
{
    const double rate = (double)set->records / inputs->seconds;
    if (!set->cycle)
        return rate;
    const bool bounded = event_set_is_timer(&set->config) && inputs->load.running_s > 0;
    const double most =
        bounded ? event_set_timer_rate(&set->config) * inputs->load.running_s : INFINITY;
    return fmax(rate, fmin(rate / set->cycle->duty, most));
}

/* Adds the set's cost in seconds for each second that passes. Returns what was paid of it. */
static double add_set(struct source_cost *sum, const struct target_state *target,
                      const struct event_set *set, const struct cost_inputs *inputs)
{
    size_t count = 0;
    const struct cost_source *source = &cost_sources(&count)[cost_source_of(&set->config)];
    const struct target_load *load = &inputs->load;
    const bool counts = is_counter_set(set);
    const double events = counts ? (double)set->config.group.member_count : 1;
    const double inherited = counts ? events : (double)cpuset_count(&target->sets.cpus);
    const double switches =
        fmax(load->switches - load->swaps, 0) + inputs->births / inputs->seconds;
    const uint32_t per_wake_up = set->config.group.members[0].part.attr.wakeup_events;
    const double record_ns = unit_ns(source->per_record, inputs) +
                             cost_of_callers_ns(&set->config) +
                             (per_wake_up ? WAKE_UP_TIMERS * inputs->timer_ns / per_wake_up : 0);
    const double birth_ns =
        unit_ns(source->per_birth, inputs) + cost_of_tracepoint_ns(&set->config);
    const double duty = set->cycle ? set->cycle->duty : 1;
    struct source_cost cost = {
        .fixed = inputs->births / inputs->seconds * inherited * birth_ns,
        .switching = (switches + (counts ? load->doubled_switches : 0)) * events *
                     unit_ns(source->per_switch, inputs),
        .recording = full_record_rate(set, inputs) * record_ns,
    };
    if (set == event_sets_find(&target->sets, SET_TRACKER))
        cost.fixed += load->swaps * SWAP_NS +
                      inputs->wake_ups / inputs->seconds * WAKE_UP_TIMERS * inputs->timer_ns;
    /* The events of a whole CPU stay where they are when tasks switch or fork. */
    if (target_is_per_cpu(target))
        cost.fixed = cost.switching = 0;
    sum->fixed += cost.fixed / NS_PER_S;
    sum->switching += cost.switching / NS_PER_S;
    sum->recording += cost.recording / NS_PER_S;
    const double recorded_ns = (double)set->records / inputs->seconds * record_ns;
    return (cost.fixed + cost.switching * duty + recorded_ns) / NS_PER_S;
}

/* A target that is often asleep is slowed in proportion to the time that passes, and a parallel
 * one in proportion to its CPU time. */
static double busy_seconds(const struct target_state *target, const struct target_load *load)
{
    if (target_is_per_cpu(target))
        return (double)cpuset_count(&target->sets.cpus);
    return fmax(fmax(load->running_s, 1 - load->queued_s), LEAST_OWN_SHARE);
}

struct cost_estimate cost_estimate(struct target_state *target, const struct cost_inputs *inputs)
{
    struct cost_estimate estimate = {0};
    double paid = 0;
    vec_each_pointer (set, &target->sets.all) {
        paid += add_set(&estimate.sources[cost_source_of(&set->config)], target, set, inputs);
        set->records = 0;
    }
    const double busy = busy_seconds(target, &inputs->load);
    const double own = fmax(busy - paid, busy * LEAST_OWN_SHARE);
    for (size_t i = 0; i < COST_SOURCES_MOST; i++) {
        estimate.sources[i].fixed /= own;
        estimate.sources[i].switching /= own;
        estimate.sources[i].recording /= own;
    }
    estimate.slowdown = paid / own;
    return estimate;
}

void cost_share_out(const struct cost_estimate *estimate, double limit,
                    double duties[static COST_SOURCES_MOST])
{
    size_t count = 0;
    const struct cost_source *sources = cost_sources(&count);
    double needs[COST_SOURCES_MOST] = {0};
    double left = limit;
    size_t waiting = 0;
    for (size_t i = 0; i < count; i++) {
        const struct source_cost *cost = &estimate->sources[i];
        const double variable = cost->switching + cost->recording;
        needs[i] = sources[i].least_duty < 1 ? variable : 0;
        left -= cost->fixed + variable - needs[i];
        waiting += needs[i] > 0;
        duties[i] = INFINITY;
    }
    left = fmax(left, limit * LEAST_LEFT);
    for (; waiting; waiting--) {
        size_t least = 0;
        for (size_t i = 0; i < count; i++)
            if (needs[i] > 0 && (needs[least] <= 0 || needs[i] < needs[least]))
                least = i;
        duties[least] = left / (double)waiting / needs[least];
        left -= needs[least] * fmin(duties[least], 1);
        /* The profile rests on the samples, so other sources do not crowd them out. */
        if (sources[least].owns == event_set_is_timer)
            duties[least] = fmax(duties[least], limit * LEAST_LEFT / needs[least]);
        needs[least] = 0;
    }
}
