#include "collect/descriptors/sample_periods.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/os/clock.h"

enum {
    SPINS = 1 << 15,
    LEAST_CPU_MS = 20, /* a shorter time says little about a rate */
    LEAST_PERIOD = 211,
    /* A column's event may be rare now and common in a moment, which must not flood the target. */
    COLUMN_SHORTENING = 4,
    /* Changing a period disturbs the target, so it is left alone until it is wrong by this factor.
     */
    LEADING_TOLERANCE = 3,
    COLUMN_TOLERANCE = 8,
};

#define PEAK_DECAY 0.5
#define CLOSE_ENOUGH 1.1

/* Misses vary a thousandfold between programs, so a guess is too rough for them to lead with. */
static const struct {
    const char *name;
    double per_cycle;
    bool can_lead;
} usual_rates[] = {
    {"cycles", 1, true},     {"ref-cycles", 1, true},        {"instructions", 1, true},
    {"branches", 0.3, true}, {"cache-misses", 0.004, false}, {"branch-misses", 0.006, false},
};

/* A prime period cannot keep step with a short loop. */
static uint64_t next_prime(uint64_t number)
{
    for (number |= 1;; number += 2) {
        uint64_t divisor = 3;
        while (divisor * divisor <= number && number % divisor)
            divisor += 2;
        if (divisor * divisor > number)
            return number;
    }
}

static uint64_t period_for(const struct sample_period *period, double rate)
{
    const double counts = fmin(rate / (double)period->frequency, INT32_MAX);
    return next_prime(MAX((uint64_t)counts, period->least));
}

static double spin_rate(struct event_fds *fds, const struct fd_budget *descriptors)
{
    event_fds_read(fds, descriptors);
    event_fds_reset(fds);
    for (volatile int spin = 0; spin < SPINS;)
        spin = spin + 1;
    event_fds_read(fds, descriptors);
    const struct counter_value spun = fds->slots[0].delta;
    return spun.running ? (double)spun.raw * NS_PER_S / (double)spun.running : 0;
}

/* Cycles in a second, of this thread on the PMU of `like`. 0 if it did not run there. */
static double measure_cycle_rate(struct fd_budget *descriptors, const struct perf_event_attr *like)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_HARDWARE,
        .config = like->type == PERF_TYPE_HARDWARE ? like->config & ~(uint64_t)UINT32_MAX : 0,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .exclude_guest = like->exclude_guest,
        .pinned = 1,
    };
    struct event_fds *fds = event_fds_create(0, 1);
    fds->slots[0].fd = fd_budget_open(descriptors, &attr, (struct perf_place){0, -1, -1}, -1);
    fds->count = fds->slots[0].fd >= 0;
    /* The median of three, since a virtual CPU can be taken away during one. */
    const double first = spin_rate(fds, descriptors);
    const double second = spin_rate(fds, descriptors);
    const double third = spin_rate(fds, descriptors);
    event_fds_close(fds, descriptors);
    free(fds);
    return fmax(fmin(first, second), fmin(fmax(first, second), third));
}

/* 0 if there is no telling. */
static double guess_rate(struct sample_periods *periods, const struct event_set_config *config,
                         struct fd_budget *descriptors)
{
    const struct plan_group *parts = &config->group;
    const char *name = parts->members[0].event->canonical;
    const size_t length = strcspn(name, ":");
    for (size_t i = 0; i < COUNT_OF(usual_rates); i++) {
        if (strncmp(name, usual_rates[i].name, length) != 0 || usual_rates[i].name[length] ||
            (config->role == SAMPLER_LEADING && !usual_rates[i].can_lead))
            continue;
        for (size_t part = 0; part < parts->member_count && periods->cycle_rate <= 0; part++)
            periods->cycle_rate = measure_cycle_rate(descriptors, &parts->members[part].part.attr);
        return periods->cycle_rate * usual_rates[i].per_cycle;
    }
    return 0;
}

static struct sample_period *find_period(const struct sample_periods *periods,
                                         const struct event_set_config *config)
{
    vec_each (period, &periods->all)
        if (config->kind == SET_SAMPLER && period->sampler == config->group.id)
            return period;
    return NULL;
}

uint64_t sample_periods_frequency(const struct sample_periods *periods,
                                  const struct event_set_config *config)
{
    const struct perf_event_attr *attr = &config->group.members[0].part.attr;
    const struct sample_period *period = find_period(periods, config);
    return attr->freq ? attr->sample_freq : period ? period->frequency : 0;
}

/* AMD hands a precise event to IBS, which takes only some periods. */
static bool wants_period(const struct event_set_config *config, const struct machine *machine)
{
    const struct plan_member *first = &config->group.members[0];
    return config->kind == SET_SAMPLER && config->role != SAMPLER_DATA && first->event->hardware &&
           first->part.attr.freq &&
           !(first->part.attr.precise_ip && machine_cpu(machine)->vendor == VENDOR_AMD);
}

static struct sample_period first_period(struct sample_periods *periods,
                                         const struct event_set_config *config,
                                         struct fd_budget *descriptors)
{
    struct sample_period period = {.sampler = config->group.id,
                                   .frequency = config->group.members[0].part.attr.sample_freq,
                                   .least = LEAST_PERIOD};
    const double rate = guess_rate(periods, config, descriptors);
    period.opened = period.current = rate > 0 ? period_for(&period, rate) : 0;
    if (config->role == SAMPLER_COLUMN)
        period.least = MAX(period.least, period.opened / COLUMN_SHORTENING);
    return period;
}

void sample_periods_apply(struct sample_periods *periods, struct open_list *list,
                          struct event_sets *sets, const struct machine *machine)
{
    __typeof__(periods->all) kept = {0};
    vec_each (config, &list->sets) {
        if (!wants_period(config, machine))
            continue;
        const struct sample_period *known = find_period(periods, config);
        const struct sample_period period =
            known ? *known : first_period(periods, config, &sets->descriptors);
        vec_push(&kept, period);
        config->reopenings = period.reopenings;
        /* PERF_SAMPLE_PERIOD stays, since threads may come to have different periods. */
        for (size_t i = 0; period.current && i < config->group.member_count; i++) {
            config->group.members[i].part.attr.freq = 0;
            config->group.members[i].part.attr.sample_period = period.current;
        }
    }
    vec_free(&periods->all);
    periods->all = kept;
    periods->reopen = false;
}

static void set_fds_period(const struct event_sets *sets, const struct event_fds *fds,
                           uint64_t period)
{
    for (size_t i = 0; i < fds->count; i++)
        if (fds->slots[i].fd >= 0)
            fd_budget_control(&sets->descriptors, fds->slots[i].fd, PERF_EVENT_IOC_PERIOD,
                              (uintptr_t)&period);
}

/* This reaches the threads that it was opened on and those born from now on, but no others. */
static void set_period(const struct event_sets *sets, struct event_set *set, uint64_t period)
{
    for (size_t i = 0; i < set->config.group.member_count; i++)
        set->config.group.members[i].part.attr.sample_period = period;
    vec_each_pointer (inherited, &set->inherited_fds)
        set_fds_period(sets, inherited, period);
    map_each (own, &set->own)
        set_fds_period(sets, own->pointer, period);
}

static bool was_inherited(const struct event_set *set)
{
    vec_each_pointer (inherited, &set->inherited_fds)
        if (inherited->shared)
            return true;
    return false;
}

static double times_apart(uint64_t a, uint64_t b)
{
    return (double)MAX(a, b) / (double)MIN(a, b);
}

/* Each reopening doubles the wait for the next, so a target with phases is soon left in peace. */
static bool calibrate(struct sample_period *period, const struct event_sets *sets,
                      struct event_set *set, double rate)
{
    period->rate = fmax(rate, PEAK_DECAY * period->rate);
    const uint64_t wanted = period_for(period, period->rate);
    const double tolerance =
        set->config.role == SAMPLER_LEADING ? LEADING_TOLERANCE : COLUMN_TOLERANCE;
    const bool far_off = !period->opened || times_apart(wanted, period->opened) > tolerance;
    const bool inherited = was_inherited(set);
    if (++period->ticks >> period->reopenings && far_off && inherited) {
        period->opened = period->current = wanted;
        period->reopenings++;
        period->ticks = 0;
        return true;
    }
    if (period->current && times_apart(wanted, period->current) > CLOSE_ENOUGH) {
        period->current = wanted;
        period->opened = inherited ? period->opened : wanted;
        set_period(sets, set, wanted);
    }
    return false;
}

void sample_periods_calibrate(struct sample_periods *periods, const struct event_sets *sets,
                              const struct emitted_plan *emitted, struct mode_split sampled)
{
    const double cpu_ns = emitted_plan_count(emitted, emitted->clock);
    vec_each_pointer (set, &sets->all) {
        struct sample_period *period = find_period(periods, &set->config);
        if (!period || set->warming || set->retired || !(cpu_ns >= LEAST_CPU_MS * NS_PER_MS))
            continue;
        double count = emitted_plan_count(emitted, set->config.group.members[0].event);
        if (isnan(count) && set->config.role == SAMPLER_LEADING)
            count = (double)(sampled.user + sampled.kernel);
        if (count > 0)
            periods->reopen |= calibrate(period, sets, set, count * NS_PER_S / cpu_ns);
    }
}
