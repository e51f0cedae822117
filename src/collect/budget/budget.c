#include "collect/budget/budget.h"

#include <math.h>
#include <sys/param.h>

#include "base/measure/evidence_kind.h"
#include "base/os/clock.h"

enum {
    FIRST_REVIEW_MS = 10, /* later ones are as far apart as the run is old, */
    REVIEW_MS = 1100,     /* up to this, so that ticks of a second take their place */
    SOON_MS = 20,
    START_UP_MS = 150,
    START_UP_FACTOR = 4,
    FLOOD_REVIEW_MS = 100,
    FLOOD_RECORDS = 2000,
    TICK_REVIEW_MS = 100,
    CYCLE_MS = 40,
    LEAST_CYCLE_MS = 10,
    WINDOWS_IN_AN_INTERVAL = 4,
    LEAST_WINDOW_US = 500,
    CYCLE_IN_TOGGLES = 200,     /* the two edges take at most 1% of a CPU */
    BOOSTED_THREADS_MOST = 512, /* with more, or more births a second, reopening takes too long */
    BOOSTED_BIRTHS_MOST = 100,
    BOOST_HYSTERESIS = 5,
    STARVED_FACTOR = 4,
    MISSED_FACTOR = 2, /* the estimate is no better than this, so less is not worth a notice */
};

#define RISE_MARGIN 1.5 /* a duty is doubled only with this much room, so that it does not flap */
#define BOOST_SHARE 0.4 /* of the limit */
#define NOTABLE_IN_SAMPLES 0.05

static size_t source_count(void)
{
    size_t count = 0;
    cost_sources(&count);
    return count;
}

static const struct cost_source *source_at(size_t index)
{
    size_t count = 0;
    return &cost_sources(&count)[index];
}

static const struct event_set *find_timer(const struct event_sets *sets)
{
    vec_each_pointer (set, &sets->all)
        if (event_set_is_timer(&set->config))
            return set;
    return NULL;
}

void budget_init(struct overhead_budget *budget, struct dispatcher *dispatcher,
                 double limit_percent)
{
    *budget = (struct overhead_budget){.dispatcher = dispatcher,
                                       .limit = limit_percent / 100,
                                       .boost = 1,
                                       .timer_ns = cost_measure_timer_ns()};
    for (size_t i = 0; i < COST_SOURCES_MOST; i++)
        budget->cycles[i] = (struct duty_cycle){.duty = 1, .stretch = 1};
    task_wakeup_begin(&budget->wakeup, dispatcher->target, budget->limit, budget->timer_ns);
}

void budget_free(struct overhead_budget *budget)
{
    deferred_counters_free(&budget->deferred);
}

void budget_start(struct overhead_budget *budget, uint64_t now)
{
    struct target_state *target = budget->dispatcher->target;
    budget->start_ns = budget->reviewed_ns = now;
    budget->review_due_ns = now + FIRST_REVIEW_MS * NS_PER_MS;
    budget->last_serial = target->tasks.last_serial;
    vec_each_pointer (set, &target->sets.all)
        set->records = 0;
    proc_switches_start(&budget->deferred.switches, budget->dispatcher);
    if (!target_is_per_cpu(target))
        target_load_look(target, now, true);
}

void budget_follow_sets(struct overhead_budget *budget)
{
    struct event_sets *sets = &budget->dispatcher->target->sets;
    vec_each_pointer (set, &sets->all) {
        if (set->config.kind == SET_SYSCALLS) /* the tracer switches its own */
            continue;
        const struct duty_cycle *cycle = &budget->cycles[cost_source_of(&set->config)];
        set->cycle = duty_thinned(cycle) ? cycle : NULL;
        event_sets_rest(sets, set,
                        (set->cycle && cycle->resting) ||
                            proc_switches_replace(&budget->deferred.switches, set));
    }
}

static uint64_t cycle_length(const struct overhead_budget *budget, double duty)
{
    const uint64_t usual = MIN(CYCLE_MS * NS_PER_MS, budget->delay_ns / WINDOWS_IN_AN_INTERVAL);
    const uint64_t least = MAX(LEAST_CYCLE_MS * NS_PER_MS, budget->toggle_ns * CYCLE_IN_TOGGLES);
    return MAX(MAX(usual, least), (uint64_t)(LEAST_WINDOW_US * NS_PER_US / duty));
}

/* Duties are `most` halved any number of times. */
static double choose_duty(double present, double allowed, double most, double least)
{
    double duty = most;
    while (duty > least && duty * (duty > present ? RISE_MARGIN : 1) > allowed)
        duty /= 2;
    return fmax(duty, least);
}

/* Sampling in short windows at a higher rate takes as many samples, and spares the target the cost
 * at its switches between windows. No samples are lost, so this begins well below the limit. */
static unsigned choose_boost(const struct overhead_budget *budget, const struct event_set *timer,
                             const struct source_cost *cost, double allowed)
{
    const struct target_state *target = budget->dispatcher->target;
    const double share = budget->limit * BOOST_SHARE;
    /* Where other work fills the CPUs, perftop closes windows late, and a boost then multiplies
     * the samples. That is worth it only against a far higher cost. */
    if (target_load_is_starved(&budget->load) && cost->switching < STARVED_FACTOR * budget->limit)
        return 1;
    if (budget->boost > 1)
        return cost->switching * BOOST_HYSTERESIS < share ? 1 : budget->boost;
    if ((cost->switching < share && allowed >= 1) || cost->switching < cost->recording ||
        target->tasks.threads.count > BOOSTED_THREADS_MOST || budget->births > BOOSTED_BIRTHS_MOST)
        return 1;
    return event_set_most_boost(&timer->config, target->machine);
}

static void thin(struct overhead_budget *budget, const struct cost_estimate *estimate)
{
    const struct event_set *timer = find_timer(&budget->dispatcher->target->sets);
    double allowed[COST_SOURCES_MOST];
    cost_share_out(estimate, budget->limit, allowed);
    for (size_t i = 0; i < source_count(); i++) {
        struct duty_cycle *cycle = &budget->cycles[i];
        double most = 1;
        double least = source_at(i)->least_duty;
        if (timer && i == cost_source_of(&timer->config)) {
            const struct source_cost *cost = &estimate->sources[i];
            const unsigned before = budget->boost;
            /* Cheap samples are worth more than what thinning them would save. */
            if (cost->switching + cost->recording < budget->limit * BOOST_SHARE)
                allowed[i] = INFINITY;
            budget->boost = choose_boost(budget, timer, cost, allowed[i]);
            most = 1.0 / budget->boost;
            cycle->stretch = 1 + cost->switching;
            /* The number of samples is cut only if recording them is the main cost, and the user
             * did not choose their rate. */
            if (budget->boost != before || (before > 1 && cost->switching > cost->recording / 2) ||
                (before == 1 && cost->switching < cost->recording &&
                 !event_set_has_usual_rate(&timer->config)))
                least = most;
            else
                least *= most;
        }
        const double duty = choose_duty(cycle->duty, allowed[i], most, least);
        if (duty == cycle->duty)
            continue;
        budget->thinned |= (uint32_t)(duty < 1) << i;
        budget->sums.lowered |= duty < cycle->duty;
        dispatch_rings(budget->dispatcher);
        cycle->cycle_ns = cycle_length(budget, duty);
        duty_set(cycle, duty, clock_now());
    }
    budget_follow_sets(budget);
}

static void add_to_sums(struct overhead_budget *budget, const struct cost_estimate *estimate,
                        double seconds)
{
    const struct event_set *timer = find_timer(&budget->dispatcher->target->sets);
    const double switching =
        timer ? estimate->sources[cost_source_of(&timer->config)].switching : 0;
    budget->slowdown = estimate->slowdown;
    budget->in_samples = switching / (1 + switching);
    const struct source_cost *calls =
        &estimate->sources[cost_source_of(&(struct event_set_config){.kind = SET_SYSCALLS})];
    budget->sums.syscalls += seconds * (calls->fixed + calls->switching + calls->recording);
    for (size_t i = 0; i < source_count(); i++) {
        const struct source_cost *cost = &estimate->sources[i];
        const double variable =
            source_at(i)->least_duty < 1 ? 0 : cost->switching + cost->recording;
        budget->sums.unthinnable += seconds * (cost->fixed + variable);
    }
    budget->sums.seconds += seconds;
    budget->sums.slowdown += seconds * budget->slowdown;
    budget->sums.in_samples += seconds * budget->in_samples;
    budget->sums.duty += seconds * (timer && timer->cycle ? timer->cycle->duty : 1);
}

static void review(struct overhead_budget *budget, uint64_t now, bool at_tick)
{
    struct target_state *target = budget->dispatcher->target;
    if (!target_is_per_cpu(target))
        budget->load = target_load_look(target, now, !at_tick);
    const uint64_t wake_ups = budget->wakeup.wanted == WAKEUP_NONE
                                  ? budget->dispatcher->task_records
                                  : budget->dispatcher->wakeup_records;
    const struct cost_inputs inputs = {
        .load = budget->load,
        .seconds = (double)(now - budget->reviewed_ns + 1) / NS_PER_S,
        .births = target->tasks.last_serial - budget->last_serial,
        .wake_ups = (double)(wake_ups - budget->wake_ups),
        .timer_ns = budget->timer_ns,
    };
    const struct cost_estimate estimate = cost_estimate(target, &inputs);
    const uint64_t age = MAX(now - budget->start_ns, FIRST_REVIEW_MS * NS_PER_MS);
    const uint64_t wait = budget->load.unsure ? SOON_MS * NS_PER_MS : REVIEW_MS * NS_PER_MS;
    budget->wake_ups = wake_ups;
    budget->births = inputs.births / inputs.seconds;
    budget->reviewed_ns = now;
    budget->review_due_ns = now + MIN(age, wait);
    budget->last_serial = target->tasks.last_serial;
    if (target->sets.paused)
        return;
    add_to_sums(budget, &estimate, inputs.seconds);
    budget->estimate = estimate;
    budget->unheeded = true;
}

/* Rates over a few milliseconds of start-up say little of what follows, and thinning on their
 * account would cost a short run much of its samples. Only a high, steady cost is acted on then. */
static bool may_be_start_up(const struct overhead_budget *budget, uint64_t now)
{
    return now < budget->start_ns + START_UP_MS * NS_PER_MS &&
           (budget->births > 0 || budget->slowdown < START_UP_FACTOR * budget->limit);
}

/* This reads the rings, so it must not run while an interval is being closed. */
static void heed_review(struct overhead_budget *budget, uint64_t now)
{
    budget->unheeded = false;
    deferred_counters_judge(&budget->deferred, &budget->load, now);
    if (budget->limit > 0 && !deferred_counters_on_trial(&budget->deferred, now) &&
        !may_be_start_up(budget, now))
        thin(budget, &budget->estimate);
}

static bool review_is_due(const struct overhead_budget *budget, uint64_t now)
{
    uint64_t records = 0;
    vec_each_pointer (set, &budget->dispatcher->target->sets.all)
        records += set->records;
    return now >= budget->review_due_ns ||
           (records >= FLOOD_RECORDS && now >= budget->reviewed_ns + FLOOD_REVIEW_MS * NS_PER_MS);
}

static void turn(struct overhead_budget *budget, struct duty_cycle *cycle)
{
    const uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    cycle->cycle_ns = cycle_length(budget, cycle->duty);
    duty_turn(cycle, clock_now());
    budget_follow_sets(budget);
    budget->toggle_ns = (budget->toggle_ns * 7 + clock_read(CLOCK_THREAD_CPUTIME_ID) - began) / 8;
    if (cycle->resting)
        dispatch_rings(budget->dispatcher);
}

uint64_t budget_work(struct overhead_budget *budget)
{
    const uint64_t now = clock_now();
    const uint64_t read_at = deferred_counters_work(&budget->deferred, now);
    const uint64_t poll_at = task_wakeup_work(&budget->wakeup, budget->dispatcher->task_records,
                                              budget->dispatcher->wakeup_records, now);
    if (deferred_counters_on_trial(&budget->deferred, now))
        budget->review_due_ns = MIN(budget->review_due_ns, now + FIRST_REVIEW_MS * NS_PER_MS);
    if (review_is_due(budget, now))
        review(budget, now, false);
    if (budget->unheeded)
        heed_review(budget, now);
    uint64_t again = MIN(budget->review_due_ns,
                         MIN(read_at ? read_at : UINT64_MAX, poll_at ? poll_at : UINT64_MAX));
    for (size_t i = 0; i < source_count(); i++) {
        struct duty_cycle *cycle = &budget->cycles[i];
        if (!duty_thinned(cycle))
            continue;
        if (now >= cycle->due_ns)
            turn(budget, cycle);
        again = MIN(again, cycle->due_ns);
    }
    return again;
}

/* The notice holds no figure and is never withdrawn, so that it is not printed again each time that
 * a duty cycle changes. */
static void notice_thinning(struct overhead_budget *budget)
{
    struct buffer text = {0};
    for (size_t i = 0; i < source_count(); i++)
        if (budget->thinned >> i & 1)
            buffer_printf(&text, "%s%s", text.size ? " and " : "", source_at(i)->name);
    if (text.size)
        buffer_printf(&text, " are taken in random windows whenever taking them all would slow "
                             "the target; counts stay exact, and --overhead 0 "
                             "measures all the time");
    notices_set(&budget->dispatcher->target->notices, "thinned", buffer_text(&text));
    buffer_free(&text);
}

/* These two stay once they are set, since they bear on the summary. */
static void notice_costs(struct overhead_budget *budget, const struct tick_record *tick,
                         uint32_t asked_evidence)
{
    struct notices *notices = &budget->dispatcher->target->notices;
    const struct event_set *timer = find_timer(&budget->dispatcher->target->sets);
    const double notable = budget->limit * MISSED_FACTOR;
    const bool missed =
        budget->limit > 0 && tick->overhead_percent > 100 * notable &&
        (!budget->sums.lowered || budget->sums.unthinnable > notable * budget->sums.seconds);
    if (missed && budget->sums.syscalls > budget->sums.slowdown / 2)
        notices_printf(
            notices, "overhead", "tracing system calls at times cost over the %g%% allowed; %s",
            100 * budget->limit,
            evidence_in(asked_evidence, EVIDENCE_SYSCALLS) ? "omit --syscalls" : "use --no-auto");
    else if (missed && evidence_in(asked_evidence, EVIDENCE_WAITS))
        notices_printf(notices, "overhead",
                       "measuring has slowed the target by more than the %g%% allowed at times, "
                       "since counting and --off-cpu cost that at its rate of switches and forks; "
                       "omit --off-cpu, or watch only some threads (-t)",
                       100 * budget->limit);
    else if (missed)
        notices_printf(notices, "overhead",
                       "measuring has slowed the target by more than the %g%% allowed at times, "
                       "since even counting costs that at its rate of switches, forks, mappings or "
                       "system calls; count fewer events (-e), or watch only some threads (-t)",
                       100 * budget->limit);
    if (tick->own_samples_percent >= 100 * NOTABLE_IN_SAMPLES && timer &&
        !timer->config.group.members[0].part.attr.exclude_kernel)
        notices_set(notices, "own-samples",
                    "samples in the kernel's task switch are largely the cost of sampling itself; "
                    "the reading leaves them out");
}

void budget_end_interval(struct overhead_budget *budget, struct tick_record *tick,
                         uint32_t asked_evidence)
{
    const struct target_state *target = budget->dispatcher->target;
    const uint64_t now = clock_now();
    if (now >= budget->reviewed_ns + TICK_REVIEW_MS * NS_PER_MS ||
        budget->reviewed_ns == budget->start_ns)
        review(budget, now, true);
    const struct event_set *timer = find_timer(&target->sets);
    const double seconds = budget->sums.seconds;
    tick->duty = timer && timer->cycle ? timer->cycle->duty : 1;
    tick->overhead_percent = 100 * budget->slowdown;
    tick->own_samples_percent = 100 * budget->in_samples;
    if (seconds > 0) {
        tick->duty = fmin(budget->sums.duty / seconds, 1);
        tick->overhead_percent = 100 * budget->sums.slowdown / seconds;
        tick->own_samples_percent = 100 * budget->sums.in_samples / seconds;
    }
    /* A cgroup's events are switched with its tasks, whose switches are not followed. */
    if (target->scope == SCOPE_CGROUP)
        tick->overhead_percent = NAN;
    proc_switches_note_counted(&budget->deferred.switches);
    notice_thinning(budget);
    notice_costs(budget, tick, asked_evidence);
    budget->sums = (__typeof__(budget->sums)){0};
}
