#include "collect/budget/cost_sources.h"

#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "collect/syscalls/syscall_sets.h"

enum {
    CHAIN_NS = 3000,
    STACK_COPY_NS = 15000,
    TRACEPOINT_INHERIT_NS = 30000,
    TIMER_TRIALS = 8,
    TIMER_SOON_US = 100, /* before any other timer, so that the hardware must be programmed */
};

static bool is_tracker(const struct event_set_config *config)
{
    return config->kind == SET_TRACKER;
}

static bool is_switches(const struct event_set_config *config)
{
    return config->kind == SET_SWITCHES;
}

static bool is_blocks(const struct event_set_config *config)
{
    return config->kind == SET_BLOCKS || config->kind == SET_WAKES;
}

static bool is_syscalls(const struct event_set_config *config)
{
    return config->kind == SET_SYSCALLS;
}

static bool is_software_counters(const struct event_set_config *config)
{
    return config->kind == SET_COUNTERS && !config->group.hardware;
}

static bool is_counters(const struct event_set_config *config)
{
    return config->kind == SET_COUNTERS;
}

static bool is_hardware_sampler(const struct event_set_config *config)
{
    const struct event *event = config->group.members[0].event;
    return event && event->hardware;
}

static bool is_any(const struct event_set_config *config)
{
    (void)config;
    return true;
}

/* docs/benchmark.md says where the figures come from. A hardware sampler is never thinned, since
 * it may give its event's count too, and needs no timer. */
static const struct cost_source sources[] = {
    {"wake-ups", event_set_is_wakeup, {200, 0}, {INHERIT_NS, 0}, {0, 0}, 1},
    {"task records", is_tracker, {600, 0}, {INHERIT_NS, 0}, {2200, 0}, 1},
    {"switch records", is_switches, {200, 0}, {INHERIT_NS, 0}, {750, 0}, 1},
    {"wait stacks", is_blocks, {200, 0}, {INHERIT_NS, 0}, {1000, 0}, 1.0 / 256},
    {"system calls", is_syscalls, {100, 0}, {INHERIT_NS, 0}, {SYSCALL_RECORD_NS, 0}, 1},
    {"software counters", is_software_counters, {300, 0}, {INHERIT_NS, 0}, {0, 0}, 1},
    {"hardware counters", is_counters, {200, 0.2}, {INHERIT_NS, 0.2}, {0, 0}, 1},
    {"samples", event_set_is_timer, {200, 0.8}, {INHERIT_NS, 0}, {1000, 0.5}, 1.0 / SAMPLER_BOOST},
    {"hardware samples", is_hardware_sampler, {200, 0.2}, {INHERIT_NS, 0.2}, {2000, 0.5}, 1},
    {"event samples", is_any, {200, 0}, {INHERIT_NS, 0}, {1000, 0}, 1},
};

_Static_assert(COUNT_OF(sources) <= COST_SOURCES_MOST, "the budget needs room for every source");

const struct cost_source *cost_sources(size_t *count)
{
    *count = COUNT_OF(sources);
    return sources;
}

size_t cost_source_of(const struct event_set_config *config)
{
    size_t index = 0;
    while (!sources[index].owns(config))
        index++;
    return index;
}

double cost_of_callers_ns(const struct event_set_config *config)
{
    if (event_set_copies_stacks(config))
        return STACK_COPY_NS;
    return config->group.members[0].part.attr.sample_type & PERF_SAMPLE_CALLCHAIN ? CHAIN_NS : 0;
}

double cost_of_tracepoint_ns(const struct event_set_config *config)
{
    const bool traces = config->group.members[0].part.attr.type == PERF_TYPE_TRACEPOINT;
    return traces && config->kind != SET_COUNTERS ? TRACEPOINT_INHERIT_NS : 0;
}

double cost_measure_timer_ns(void)
{
    const struct itimerspec soon = {.it_value = clock_timespec(TIMER_SOON_US * NS_PER_US)};
    const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (timer < 0)
        return 0;
    uint64_t least = UINT64_MAX;
    for (int trial = 0; trial < TIMER_TRIALS; trial++) {
        const uint64_t began = clock_now();
        timerfd_settime(timer, 0, &soon, NULL);
        timerfd_settime(timer, 0, &(struct itimerspec){0}, NULL);
        const uint64_t took = clock_now() - began;
        least = MIN(least, took);
    }
    close(timer);
    return (double)least;
}
