/* Chooses what is sampled, and how often, within the counters and a bound on the slowdown. */
#include <errno.h>
#include <string.h>

#include "events/names/pmu.h"
#include "events/planner/plan_builder.h"

/* The rates are odd or prime, so as not to beat with timers and loops. */
enum {
    LEADING_HZ = 999,
    /* An interrupt costs the target up to 10 us in a VM: all columns together stay near 1%. */
    INSTRUCTIONS_HZ = 499,
    COLUMN_HZ = 151,
    LOADS_HZ = 1999,
    /* Faults, switches and tracepoints come in bursts. The kernel's search for a frequency lags
     * behind them and charges one function's burst to the next; a fixed period cannot. It
     * fails for a loop whose rounds each hold a multiple of it, which a larger prime makes rare. */
    SOFTWARE_PERIOD = 101,
    SHORTEST_TIMER_NS = 10000, /* the kernel stretches a shorter period without saying so */
    DEFAULT_HARDWARE_EVENTS = 6,
};

struct sampling {
    enum sampler_role role;
    struct resolved_event *spec;
    struct sample_rate rate; /* or none, for the usual one */
    unsigned precise;
    unsigned least_precise;
    uint64_t sample_type;
};

static struct sample_rate usual_rate(const struct sampling *sampling)
{
    const struct resolved_event *spec = sampling->spec;
    const uint32_t type = spec->event.parts[0].attr.type;
    if (!resolved_event_is_clock(spec) &&
        (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT ||
         type == PERF_TYPE_BREAKPOINT))
        return (struct sample_rate){
            /* Whatever is rare, or costs far more than a sample does, is sampled every time. */
            type == PERF_TYPE_BREAKPOINT || resolved_event_means(spec, "major-faults") ||
                    resolved_event_means(spec, "cpu-migrations")
                ? 1
                : SOFTWARE_PERIOD,
            false};
    if (sampling->role == SAMPLER_LEADING)
        return (struct sample_rate){LEADING_HZ, true};
    const bool for_ipc =
        resolved_event_means(spec, "instructions") || resolved_event_means(spec, "cycles");
    return (struct sample_rate){for_ipc ? INSTRUCTIONS_HZ : COLUMN_HZ, true};
}

static struct sample_rate allowed_rate(const struct drafting *drafting,
                                       const struct sampling *sampling)
{
    struct sample_rate rate = sampling->rate.value ? sampling->rate : usual_rate(sampling);
    const long long most =
        machine_setting(drafting->bench->machine, "perf_event_max_sample_rate", INT32_MAX);
    if (rate.is_frequency && most > 0 && rate.value > (uint64_t)most) {
        draft_notice(drafting->draft, "frequency",
                     "%llu Hz is above kernel.perf_event_max_sample_rate, so the frequency is "
                     "clamped to %lld Hz; raise that limit with sysctl to sample faster",
                     (unsigned long long)rate.value, most);
        rate.value = (uint64_t)most;
    }
    if (!rate.is_frequency && resolved_event_is_clock(sampling->spec) &&
        rate.value < SHORTEST_TIMER_NS) {
        draft_notice(drafting->draft, "period",
                     "a clock's period is in nanoseconds, and at least %d; sampling at that",
                     SHORTEST_TIMER_NS);
        rate.value = SHORTEST_TIMER_NS;
    }
    return rate;
}

/* Steps the precision down until the part opens. Returns 0 or an errno. */
static int open_precisely(const struct capabilities *bench, const struct sampling *sampling,
                          struct event_part *part)
{
    for (unsigned precise = sampling->precise;; precise--) {
        part->attr.precise_ip = precise & MOST_PRECISE;
        const int error_number = capabilities_open_part(bench, part);
        if (!error_number || precise <= sampling->least_precise)
            return error_number;
    }
}

static bool can_be_sampled(const struct capabilities *bench, const struct resolved_event *spec,
                           struct error *err)
{
    const struct event *event = &spec->event;
    struct error why;
    if (!resolved_event_is_available(spec))
        return resolved_event_explain(spec, "sample", err);
    if (event->source == SOURCE_SWITCH_RECORDS || event->source == SOURCE_MIGRATION_RECORDS) {
        capabilities_explain_user_only(bench, &why);
        return error_set(err, why.remedy, "cannot sample %s: it happens in the kernel, and %s",
                         event->name, why.cause);
    }
    if (event->source != SOURCE_PERF || event->reach == REACH_PACKAGE ||
        event->part_count > MOST_CORE_PMUS || event->parts[0].needs_slots)
        return error_set(err, "sample another event", "cannot sample %s: it can only be counted",
                         event->name);
    return true;
}

/* Adds a sampler if the kernel accepts it. */
static bool add_sampler(const struct drafting *drafting, const struct sampling *sampling,
                        struct error *err)
{
    struct draft *draft = drafting->draft;
    struct resolved_event *spec = sampling->spec;
    if (!can_be_sampled(drafting->bench, spec, err))
        return false;
    if (draft->samplers.count == PLAN_MAX_SAMPLERS)
        return error_set(err, "turn a column off first", "at most %d events can be sampled",
                         PLAN_MAX_SAMPLERS);
    const struct sample_rate rate = allowed_rate(drafting, sampling);
    struct sampler sampler = {.role = sampling->role, .spec = spec};
    for (; sampler.part_count < spec->event.part_count; sampler.part_count++) {
        struct event_part *part = &sampler.parts[sampler.part_count];
        *part = spec->event.parts[sampler.part_count];
        part->attr.freq = rate.is_frequency;
        part->attr.sample_period = rate.value;
        part->attr.sample_type = sampling->sample_type;
        part->attr.pinned = spec->event.hardware;
        const int error_number = open_precisely(drafting->bench, sampling, part);
        if (error_number)
            return error_set(err, "sample another event, such as cpu-clock", "cannot sample %s: %s",
                             spec->event.name,
                             error_number == EINVAL || error_number == EOPNOTSUPP
                                 ? "its PMU can only count it"
                                 : strerror(error_number));
        if (part->attr.precise_ip < sampling->precise && sampling->role != SAMPLER_DATA)
            draft_notice(draft, "precision",
                         "%s is sampled at precision %u, not %u: the most that "
                         "this machine offers",
                         spec->event.name, (unsigned)part->attr.precise_ip, sampling->precise);
    }
    if (!draft_use(draft, (struct use){.spec = spec}, err))
        return false;
    vec_push(&draft->samplers, sampler);
    return true;
}

static struct sampling as_listed(const struct drafting *drafting, enum sampler_role role,
                                 struct resolved_event *spec)
{
    const struct listed_event *listed = wishes_find(drafting->wishes, spec);
    struct sampling sampling = {.role = role, .spec = spec, .precise = spec->modifiers.precise};
    if (listed && listed->rate.value)
        sampling.rate = listed->rate;
    else if (role == SAMPLER_LEADING)
        sampling.rate = drafting->wishes->rate;
    return sampling;
}

/* The counted event that `spec` is another spelling of, so that its column is that event's. */
static struct resolved_event *counted_twin(const struct draft *draft, struct resolved_event *spec)
{
    for (size_t i = 0; !draft_find(draft, spec) && i < draft->use_count; i++) {
        struct resolved_event *other = draft->uses[i].spec;
        if (!other->owner && resolved_event_is_available(spec) &&
            resolved_event_is_available(other) && resolved_event_means(other, spec->meaning) &&
            resolved_event_same_scope(other, spec))
            return other;
    }
    return spec;
}

static bool lead_as_asked(const struct drafting *drafting)
{
    struct modifiers typed;
    struct resolved_event *spec =
        pool_get(drafting->pool, drafting->wishes->leading, NULL, &typed, drafting->err);
    if (!spec)
        return false;
    struct sampling sampling =
        as_listed(drafting, SAMPLER_LEADING, counted_twin(drafting->draft, spec));
    sampling.rate = typed.rate.value ? typed.rate : sampling.rate;
    sampling.precise = typed.precise ? typed.precise : sampling.precise;
    return add_sampler(drafting, &sampling, drafting->err);
}

/* A listed spelling that sees user mode on every CPU, else the plain event. */
static struct resolved_event *listed_or_plain(const struct drafting *drafting, const char *name)
{
    const struct wishes *wishes = drafting->wishes;
    struct resolved_event *best = NULL;
    for (size_t i = 0; i < wishes->listed_count; i++) {
        struct resolved_event *spec = wishes->listed[i].spec;
        if (resolved_event_means(spec, name) && resolved_event_is_available(spec) &&
            spec->event.reach == REACH_THREAD && !spec->event.parts[0].attr.exclude_user &&
            (!best || (best->modifiers.modes && !spec->modifiers.modes)))
            best = spec;
    }
    return best ? best : pool_get_builtin(drafting->pool, name);
}

static bool lead_with(const struct drafting *drafting, struct resolved_event *spec,
                      struct error *err)
{
    const struct sampling sampling = as_listed(drafting, SAMPLER_LEADING, spec);
    return add_sampler(drafting, &sampling, err);
}

/* Cycles are no use if other programs hold every counter. */
static bool lead_with_cycles(const struct drafting *drafting)
{
    struct error why;
    struct resolved_event *cycles = listed_or_plain(drafting, "cycles");
    if (!resolved_event_is_available(cycles) || cycles->event.reach != REACH_THREAD)
        return false;
    const struct probe_member alone = {cycles->event.parts[0], true};
    return capabilities_runs(drafting->bench, &alone, 1) && lead_with(drafting, cycles, &why);
}

static bool choose_leading(const struct drafting *drafting)
{
    if (drafting->wishes->leading[0])
        return lead_as_asked(drafting);
    /* Once chosen it stays, or listing another event would restart the profile. */
    vec_each (sampler, &drafting->previous->samplers)
        if (sampler->role == SAMPLER_LEADING)
            return lead_with(drafting, sampler->spec, drafting->err);
    return lead_with_cycles(drafting) ||
           lead_with(drafting, listed_or_plain(drafting, "cpu-clock"), drafting->err);
}

static bool sample_loads(const struct drafting *drafting, const char *name, unsigned least_precise)
{
    const struct sampling sampling = {
        .role = SAMPLER_DATA,
        .spec = pool_get_builtin(drafting->pool, name),
        .rate = {LOADS_HZ, true},
        .precise = least_precise ? MOST_PRECISE : 0,
        .least_precise = least_precise,
        .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC,
    };
    struct error why;
    return add_sampler(drafting, &sampling, &why);
}

static bool choose_data(const struct drafting *drafting)
{
    const struct machine *machine = drafting->bench->machine;
    vec_each (pmu, &machine_pmus(machine)->all) {
        if (pmu == machine_pmus(machine)->all.items && pmu->kind == PMU_CORE &&
            pmu_has_event(pmu, "mem-loads") && sample_loads(drafting, "mem-loads", 1))
            return true;
        /* Before Linux 6.1, AMD's samples carry their addresses only as raw registers. */
        if (strcmp(pmu->name, "ibs_op") == 0 && machine_kernel_at_least(machine, 6, 1) &&
            sample_loads(drafting, "ibs_op//", 0))
            return true;
    }
    draft_notice(drafting->draft, "data",
                 "no precise sampling of loads here; data addresses are those of page faults");
    /* Each page faults once, so only every fault gives a true picture. */
    const struct sampling faults = {.role = SAMPLER_DATA,
                                    .spec = listed_or_plain(drafting, "page-faults"),
                                    .rate = {1, false},
                                    .sample_type = PERF_SAMPLE_ADDR};
    return add_sampler(drafting, &faults, drafting->err);
}

static const struct column_wish *find_column_wish(const struct wishes *wishes,
                                                  const struct resolved_event *spec)
{
    for (size_t i = 0; i < wishes->column_count; i++)
        if (wishes->columns[i].spec == spec)
            return &wishes->columns[i];
    return NULL;
}

bool samplers_choose(const struct drafting *drafting)
{
    const struct wishes *wishes = drafting->wishes;
    const struct draft *draft = drafting->draft;
    if ((!wishes->no_sample && !choose_leading(drafting)) ||
        (wishes->data && !choose_data(drafting)))
        return false;
    for (const struct use *use = draft->uses; use < draft->uses + draft->use_count; use++) {
        const struct column_wish *wish = find_column_wish(wishes, use->spec);
        if (!wish || !wish->on || !use->counted || draft_sampler(draft, use->spec))
            continue;
        const struct sampling sampling = as_listed(drafting, SAMPLER_COLUMN, use->spec);
        if (!add_sampler(drafting, &sampling, drafting->err))
            return false;
    }
    return true;
}

static size_t count_hardware_events(const struct draft *draft)
{
    size_t count = 0;
    for (const struct use *use = draft->uses; use < draft->uses + draft->use_count; use++)
        count +=
            use->counted && use->spec->event.hardware && resolved_event_is_available(use->spec);
    return count;
}

/* A column never makes events that fit take turns. Where a few take turns anyway, as the default
 * ones do on most CPUs, IPC for each function is still worth a counter. */
static bool has_room(const struct drafting *drafting, const struct resolved_event *spec)
{
    if (!spec->event.hardware)
        return true;
    if (drafting->draft->fits)
        return grouping_all_run(drafting);
    return (resolved_event_means(spec, "instructions") || resolved_event_means(spec, "cycles")) &&
           count_hardware_events(drafting->draft) <= DEFAULT_HARDWARE_EVENTS &&
           grouping_each_runs(drafting);
}

static void offer_column(const struct drafting *drafting, const struct listed_event *listed)
{
    struct draft *draft = drafting->draft;
    struct resolved_event *spec = listed->spec;
    const struct sampling sampling = as_listed(drafting, SAMPLER_COLUMN, spec);
    struct error why;
    /* The leading samples already tell the time. */
    if (draft_sampler(draft, spec) || find_column_wish(drafting->wishes, spec) ||
        (resolved_event_is_clock(spec) && !listed->rate.value) ||
        resolved_event_means(spec, "dummy") || !add_sampler(drafting, &sampling, &why))
        return;
    if (!has_room(drafting, spec))
        draft->samplers.count--;
}

/* A pinned sampler must not keep any group off the counters for good. */
static bool make_way_for_groups(const struct drafting *drafting)
{
    struct draft *draft = drafting->draft;
    for (size_t i = draft->samplers.count; !draft->fits && i-- > 0;) {
        struct sampler *sampler = &draft->samplers.items[i];
        if (!sampler->spec->event.hardware || grouping_each_runs(drafting))
            continue;
        if (sampler->role == SAMPLER_COLUMN)
            return error_set(drafting->err, "turn another column off, or remove an event",
                             "no counter is free to sample %s", sampler->spec->event.name);
        for (size_t part = 0; part < sampler->part_count; part++)
            sampler->parts[part].attr.pinned = 0;
    }
    return true;
}

bool samplers_fill(const struct drafting *drafting)
{
    static const char *const by_worth[] = {"cycles", "instructions", "cache-misses",
                                           "branch-misses"};
    const struct wishes *wishes = drafting->wishes;
    const struct listed_event *end = wishes->listed + wishes->listed_count;
    if (!make_way_for_groups(drafting))
        return false;
    if (wishes->no_sample)
        return true;
    for (size_t i = 0; i < COUNT_OF(by_worth); i++)
        for (const struct listed_event *listed = wishes->listed; listed < end; listed++)
            if (resolved_event_means(listed->spec, by_worth[i]))
                offer_column(drafting, listed);
    for (const struct listed_event *listed = wishes->listed; listed < end; listed++)
        if (listed->named)
            offer_column(drafting, listed);
    return true;
}
