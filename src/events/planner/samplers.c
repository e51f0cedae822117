#include "events/planner/samplers.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "events/names/pmu.h"
#include "events/planner/grouping.h"

/* The rates are odd or prime, so as not to beat with timers and loops. */
enum {
    LEADING_HZ = 999,
    /* An interrupt costs the target up to 10 us in a VM: all columns together stay near 1%. */
    INSTRUCTIONS_HZ = 499,
    COLUMN_HZ = 151,
    LOADS_HZ = 1999,
    SHORTEST_TIMER_NS = 10000, /* the kernel stretches a shorter period without saying so */
    DEFAULT_HARDWARE_EVENTS = 6,
};

struct sampling {
    enum sampler_role role;
    struct resolved_event *resolved;
    struct sample_rate rate; /* or none, for the usual one */
    unsigned precise;
    unsigned least_precise;
    uint64_t sample_type;
};

/* Faults, switches and tracepoints come in bursts. The kernel's search for a frequency lags behind
 * them and charges one function's burst to the next; a fixed period cannot. It fails for a loop
 * whose rounds each hold a multiple of it, so it is a prime, and not the same in every run. */
static uint64_t software_period(void)
{
    static const uint8_t primes[] = {103, 107, 109, 113, 127, 131, 137};
    return primes[(size_t)getpid() % COUNT_OF(primes)];
}

static struct sample_rate usual_rate(const struct sampling *sampling)
{
    const struct resolved_event *resolved = sampling->resolved;
    const uint32_t type = resolved->event.parts[0].attr.type;
    /* Whatever is rare, or costs far more than a sample does, is sampled every time. */
    if (type == PERF_TYPE_BREAKPOINT || resolved->kind & (KIND_MAJOR_FAULTS | KIND_MIGRATIONS))
        return (struct sample_rate){1, false};
    if (type == PERF_TYPE_TRACEPOINT ||
        (type == PERF_TYPE_SOFTWARE && !(resolved->kind & ANY_CLOCK)))
        return (struct sample_rate){software_period(), false};
    if (sampling->role == SAMPLER_LEADING)
        return (struct sample_rate){LEADING_HZ, true};
    return (struct sample_rate){resolved->kind & ANY_IPC_INPUT ? INSTRUCTIONS_HZ : COLUMN_HZ, true};
}

static struct sample_rate allowed_rate(const struct planner *planner,
                                       const struct sampling *sampling)
{
    struct sample_rate rate = sampling->rate.value ? sampling->rate : usual_rate(sampling);
    const long long most =
        machine_setting(planner->caps->machine, "perf_event_max_sample_rate", INT32_MAX);
    const long long fastest_timer = NS_PER_S / SHORTEST_TIMER_NS;
    if (rate.is_frequency && sampling->resolved->kind & ANY_CLOCK && most >= fastest_timer &&
        rate.value > (uint64_t)fastest_timer) {
        revision_notice(
            planner->next, "frequency",
            "%llu Hz is more than a timer gives, so the frequency is clamped to %lld Hz",
            (unsigned long long)rate.value, fastest_timer);
        rate.value = (uint64_t)fastest_timer;
    }
    if (rate.is_frequency && most > 0 && rate.value > (uint64_t)most) {
        revision_notice(planner->next, "frequency",
                        "%llu Hz is above kernel.perf_event_max_sample_rate, so the frequency is "
                        "clamped to %lld Hz; raise that limit with sysctl to sample faster",
                        (unsigned long long)rate.value, most);
        rate.value = (uint64_t)most;
    }
    if (!rate.is_frequency && sampling->resolved->kind & ANY_CLOCK &&
        rate.value < SHORTEST_TIMER_NS) {
        revision_notice(planner->next, "period",
                        "a clock's period is in nanoseconds, and at least %d; sampling at that",
                        SHORTEST_TIMER_NS);
        rate.value = SHORTEST_TIMER_NS;
    }
    return rate;
}

/* Steps the precision down until the part opens. Returns 0 or an errno. */
static int open_precisely(const struct capabilities *caps, const struct sampling *sampling,
                          struct event_part *part)
{
    for (unsigned precise = sampling->precise;; precise--) {
        part->attr.precise_ip = precise & MOST_PRECISE;
        const int error_number = capabilities_open_part(caps, part);
        if (!error_number || precise <= sampling->least_precise)
            return error_number;
    }
}

static bool can_be_sampled(const struct capabilities *caps, const struct resolved_event *resolved,
                           struct error *err)
{
    const struct event *event = &resolved->event;
    struct error why;
    if (!resolved_event_is_available(resolved))
        return resolved_event_explain(resolved, "sample", err);
    if (event->source == SOURCE_SWITCH_RECORDS || event->source == SOURCE_MIGRATION_RECORDS) {
        capabilities_explain_user_only(caps, &why);
        return error_set(err, why.remedy, "cannot sample %s: it happens in the kernel, and %s",
                         event->name, why.cause);
    }
    if (event->source != SOURCE_PERF || event->reach == REACH_PACKAGE ||
        event->part_count > MOST_CORE_TYPES || event->parts[0].needs_slots)
        return error_set(err, "sample another event", "cannot sample %s: it can only be counted",
                         event->name);
    return true;
}

/* Whether a sampler's own count can stand as the total. A {group} promises one span of time, and
 * AMD hands precise events to another unit, which counts in its own way. */
static bool can_count(const struct planner *planner, const struct sampler *sampler)
{
    const struct event *event = &sampler->resolved->event;
    const struct event_use *use = revision_find(planner->next, sampler->resolved);
    const struct listed_event *listed = plan_inputs_listed(planner->inputs, sampler->resolved);
    return event->hardware && event->reach == REACH_THREAD && !event->parts[0].bound &&
           sampler->role != SAMPLER_DATA && use->level >= USE_COUNTED &&
           !(listed && listed->brace) && !planner->inputs->conditions.count_apart &&
           !(sampler->parts[0].attr.precise_ip &&
             machine_cpu(planner->caps->machine)->vendor == VENDOR_AMD);
}

/* Adds a sampler if the kernel accepts it. */
static bool add_sampler(const struct planner *planner, const struct sampling *sampling,
                        struct error *err)
{
    struct revision *next = planner->next;
    struct resolved_event *resolved = sampling->resolved;
    if (!can_be_sampled(planner->caps, resolved, err))
        return false;
    if (next->samplers.count == PLAN_MAX_SAMPLERS)
        return error_set(err, "turn a column off first", "at most %d events can be sampled",
                         PLAN_MAX_SAMPLERS);
    const struct sample_rate rate = allowed_rate(planner, sampling);
    struct sampler sampler = {.role = sampling->role, .resolved = resolved};
    for (; sampler.part_count < resolved->event.part_count; sampler.part_count++) {
        struct event_part *part = &sampler.parts[sampler.part_count];
        *part = resolved->event.parts[sampler.part_count];
        part->attr.freq = rate.is_frequency;
        part->attr.sample_period = rate.value;
        part->attr.sample_type = sampling->sample_type;
        part->attr.pinned = resolved->event.hardware;
        const int error_number = open_precisely(planner->caps, sampling, part);
        if (error_number)
            return error_set(err, "sample another event, such as cpu-clock", "cannot sample %s: %s",
                             resolved->event.name,
                             error_number == EINVAL || error_number == EOPNOTSUPP
                                 ? "its PMU can only count it"
                                 : strerror(error_number));
        if (part->attr.precise_ip < sampling->precise && sampling->role != SAMPLER_DATA)
            revision_notice(next, "precision",
                            "%s is sampled at precision %u, not %u: the most that "
                            "this machine offers",
                            resolved->event.name, (unsigned)part->attr.precise_ip,
                            sampling->precise);
    }
    if (!revision_use(next, resolved, USE_SAMPLED, err))
        return false;
    sampler.counts = can_count(planner, &sampler);
    vec_push(&next->samplers, sampler);
    return true;
}

static struct sampling as_listed(const struct planner *planner, enum sampler_role role,
                                 struct resolved_event *resolved)
{
    const struct listed_event *listed = plan_inputs_listed(planner->inputs, resolved);
    struct sampling sampling = {
        .role = role, .resolved = resolved, .precise = resolved->modifiers.precise};
    if (listed && listed->rate.value)
        sampling.rate = listed->rate;
    else if (role == SAMPLER_LEADING)
        sampling.rate = planner->inputs->rate;
    return sampling;
}

/* The counted event that `resolved` is another spelling of, so that its column is that event's. */
static struct resolved_event *counted_spelling(const struct revision *next,
                                               struct resolved_event *resolved)
{
    for (size_t i = 0; !revision_find(next, resolved) && i < next->uses.count; i++) {
        struct resolved_event *other = next->uses.items[i].resolved;
        if (!other->private_to && resolved_event_is_available(resolved) &&
            resolved_event_is_available(other) &&
            strcmp(other->plain_name, resolved->plain_name) == 0 &&
            resolved_event_same_scope(other, resolved))
            return other;
    }
    return resolved;
}

static bool lead_as_asked(const struct planner *planner)
{
    struct modifiers typed;
    struct resolved_event *resolved =
        event_cache_get(planner->cache, planner->inputs->leading, NULL, &typed, planner->err);
    if (!resolved)
        return false;
    struct sampling sampling =
        as_listed(planner, SAMPLER_LEADING, counted_spelling(planner->next, resolved));
    sampling.rate = typed.rate.value ? typed.rate : sampling.rate;
    sampling.precise = typed.precise ? typed.precise : sampling.precise;
    return add_sampler(planner, &sampling, planner->err);
}

/* A listed spelling that sees user mode on every CPU, else the plain event. */
static struct resolved_event *listed_or_plain(const struct planner *planner, const char *name)
{
    const struct plan_inputs *inputs = planner->inputs;
    struct resolved_event *best = NULL;
    for (size_t i = 0; i < inputs->listed_count; i++) {
        struct resolved_event *resolved = inputs->listed[i].resolved;
        if (strcmp(resolved->plain_name, name) == 0 && resolved_event_is_available(resolved) &&
            resolved->event.reach == REACH_THREAD && !resolved->event.parts[0].attr.exclude_user &&
            (!best || (best->modifiers.modes && !resolved->modifiers.modes)))
            best = resolved;
    }
    return best ? best : event_cache_builtin(planner->cache, name, NULL);
}

static bool add_as_listed(const struct planner *planner, enum sampler_role role,
                          struct resolved_event *resolved, struct error *err)
{
    const struct sampling sampling = as_listed(planner, role, resolved);
    return add_sampler(planner, &sampling, err);
}

/* Cycles are no use if other programs hold every counter. */
static bool lead_with_cycles(const struct planner *planner)
{
    struct error why;
    struct resolved_event *cycles = listed_or_plain(planner, "cycles");
    if (!resolved_event_is_available(cycles) || cycles->event.reach != REACH_THREAD)
        return false;
    const struct probe_member alone = {cycles->event.parts[0], true, false};
    return capabilities_runs(planner->caps, &alone, 1) &&
           add_as_listed(planner, SAMPLER_LEADING, cycles, &why);
}

static bool choose_leading(const struct planner *planner)
{
    if (planner->inputs->leading[0])
        return lead_as_asked(planner);
    /* Once chosen it stays, or listing another event would restart the profile. */
    vec_each (sampler, &planner->previous->samplers)
        if (sampler->role == SAMPLER_LEADING)
            return add_as_listed(planner, SAMPLER_LEADING, sampler->resolved, planner->err);
    return lead_with_cycles(planner) ||
           add_as_listed(planner, SAMPLER_LEADING, listed_or_plain(planner, "cpu-clock"),
                         planner->err);
}

static bool sample_loads(const struct planner *planner, const char *name, unsigned least_precise)
{
    const struct sampling sampling = {
        .role = SAMPLER_DATA,
        .resolved = event_cache_builtin(planner->cache, name, NULL),
        .rate = {LOADS_HZ, true},
        .precise = least_precise ? MOST_PRECISE : 0,
        .least_precise = least_precise,
        .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC,
    };
    struct error why;
    return add_sampler(planner, &sampling, &why);
}

static bool choose_data(const struct planner *planner)
{
    const struct machine *machine = planner->caps->machine;
    vec_each (pmu, &machine_pmus(machine)->all) {
        if (pmu == machine_pmus(machine)->all.items && pmu->kind == PMU_CORE &&
            pmu_has_event(pmu, "mem-loads") && sample_loads(planner, "mem-loads", 1))
            return true;
        /* Before Linux 6.1, AMD's samples carry their addresses only as raw registers. Before 6.2
         * they open only on whole CPUs. */
        if (strcmp(pmu->name, "ibs_op") == 0 && machine_kernel_at_least(machine, 6, 1) &&
            sample_loads(planner, "ibs_op//", 0)) {
            revision_notice(
                planner->next, "data",
                "AMD's IBS times only loads that miss L1, so latencies are those of misses");
            return true;
        }
    }
    revision_notice(planner->next, "data",
                    "no precise sampling of loads here; data addresses are those of page faults");
    /* Each page faults once, so only every fault gives a true picture. */
    const struct sampling faults = {.role = SAMPLER_DATA,
                                    .resolved = listed_or_plain(planner, "page-faults"),
                                    .rate = {1, false},
                                    .sample_type = PERF_SAMPLE_ADDR};
    return add_sampler(planner, &faults, planner->err);
}

bool samplers_choose(const struct planner *planner)
{
    const struct plan_inputs *inputs = planner->inputs;
    const struct revision *next = planner->next;
    if ((!inputs->no_sample && !choose_leading(planner)) || (inputs->data && !choose_data(planner)))
        return false;
    vec_each (use, &next->uses) {
        const struct column_choice *choice = plan_inputs_column(inputs, use->resolved);
        if (choice && choice->on && use->level >= USE_COUNTED &&
            !revision_sampler(next, use->resolved) &&
            !add_as_listed(planner, SAMPLER_COLUMN, use->resolved, planner->err))
            return false;
    }
    return true;
}

static size_t count_hardware_events(const struct revision *next)
{
    size_t count = 0;
    vec_each (use, &next->uses)
        count += use->level >= USE_COUNTED && use->resolved->event.hardware &&
                 resolved_event_is_available(use->resolved);
    return count;
}

/* Where a few events take turns anyway, IPC for each function is still worth a counter. No other
 * column makes events take turns, or costs threads their counted rows. */
static bool may_have_room(const struct planner *planner, const struct resolved_event *resolved)
{
    const struct revision *next = planner->next;
    if (!(resolved->kind & ANY_IPC_INPUT))
        return next->fits && next->rows_counted;
    return next->fits || (planner->inputs->conditions.sharing != SHARING_NO_COLUMNS &&
                          count_hardware_events(next) <= DEFAULT_HARDWARE_EVENTS);
}

/* Places the groups beside the newest sampler, or else takes that back. */
static void keep_if_room(const struct planner *planner, const struct resolved_event *resolved)
{
    struct revision *next = planner->next;
    const bool fitted = next->fits;
    grouping_place(planner);
    if (fitted ? next->fits && may_have_room(planner, resolved) : grouping_each_runs(planner))
        return;
    next->samplers.count--;
    grouping_place(planner);
}

static void offer_column(const struct planner *planner, const struct listed_event *listed)
{
    struct revision *next = planner->next;
    struct resolved_event *resolved = listed->resolved;
    struct error why;
    /* The leading samples already tell the time. */
    if (revision_sampler(next, resolved) || plan_inputs_column(planner->inputs, resolved) ||
        (resolved->kind & ANY_CLOCK && !listed->rate.value) || resolved->kind == KIND_DUMMY ||
        (resolved->event.hardware && !may_have_room(planner, resolved)) ||
        !add_as_listed(planner, SAMPLER_COLUMN, resolved, &why))
        return;
    if (resolved->event.hardware)
        keep_if_room(planner, resolved);
}

/* Other users may hold every counter for now, which is no reason for a sampler to give up its own.
 */
static bool stays_pinned(const struct planner *planner, const struct sampler *sampler)
{
    const struct sampler *old = revision_sampler(planner->previous, sampler->resolved);
    return planner->inputs->conditions.sharing != SHARING_NONE && old && old->parts[0].attr.pinned;
}

/* A pinned sampler must not keep any group off the counters for good. */
static bool make_way_for_groups(const struct planner *planner)
{
    struct revision *next = planner->next;
    for (size_t i = next->samplers.count; !next->fits && i-- > 0;) {
        struct sampler *sampler = &next->samplers.items[i];
        if (!sampler->resolved->event.hardware || stays_pinned(planner, sampler) ||
            grouping_each_runs(planner))
            continue;
        if (sampler->role == SAMPLER_COLUMN)
            return error_set(planner->err, "turn another column off, or remove an event",
                             "no counter is free to sample %s", sampler->resolved->event.name);
        for (size_t part = 0; part < sampler->part_count; part++)
            sampler->parts[part].attr.pinned = 0;
        sampler->counts = false;
        grouping_place(planner);
    }
    return true;
}

bool samplers_fill(const struct planner *planner)
{
    static const enum event_kind by_worth[] = {KIND_CYCLES, KIND_INSTRUCTIONS, KIND_CACHE_MISSES,
                                               KIND_BRANCH_MISSES};
    const struct plan_inputs *inputs = planner->inputs;
    const struct listed_event *end = inputs->listed + inputs->listed_count;
    if (!make_way_for_groups(planner))
        return false;
    if (inputs->no_sample)
        return true;
    for (size_t i = 0; i < COUNT_OF(by_worth); i++)
        for (const struct listed_event *listed = inputs->listed; listed < end; listed++)
            if (listed->resolved->kind == by_worth[i])
                offer_column(planner, listed);
    for (const struct listed_event *listed = inputs->listed; listed < end; listed++)
        if (listed->named)
            offer_column(planner, listed);
    return true;
}
