#include "collect/counting/count_threads.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "collect/budget/deferred/proc_rows.h"
#include "collect/counting/count_core_types.h"
#include "collect/counting/count_matrix.h"
#include "collect/counting/count_reconcile.h"
#include "collect/counting/count_sampled.h"
#include "collect/counting/counter_read.h"
#include "collect/rings/sample_coverage.h"
#include "collect/tasks/proc_rescan.h"
#include "collect/waits/thread_times.h"

enum {
    READ_TRIES = 4,
    HELD_UP_US = 1000,
    REREAD_MOST = 256,     /* threads; a longer reading would only be held up again */
    STAT_READS_MOST = 256, /* in one tick; beyond that, busy threads take turns */
    UNEXPLAINED_MS = 30,   /* less may be the scheduler's rounding to steps of 10 ms */
};

struct thread_interval {
    struct target_state *target;
    const struct dispatcher *dispatcher;
    const struct ring_activity *activity;
    struct wait_tracker *waits;
    struct count_matrix matrix;
    VEC(struct thread *) rows;
    struct mode_split split;
    uint64_t skew_ns;
    struct times_interval times;
};

static struct mode_split split_gain(struct mode_split now, struct mode_split before)
{
    return (struct mode_split){saturating_sub(now.user, before.user),
                               saturating_sub(now.kernel, before.kernel)};
}

static bool split_known(struct mode_split split)
{
    return split.user || split.kernel;
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static struct rescan_result rescan_and_sum(struct dispatcher *dispatcher)
{
    struct rescan_result sums = rescan_tasks(dispatcher, false);
    struct rusage reaped;
    if (dispatcher->target->scope == SCOPE_COMMAND && getrusage(RUSAGE_CHILDREN, &reaped) == 0) {
        sums.accounted.user += timeval_ns(reaped.ru_utime);
        sums.accounted.kernel += timeval_ns(reaped.ru_stime);
        sums.major_faults += (uint64_t)reaped.ru_majflt;
    }
    return sums;
}

void count_threads_start(struct thread_counting *counting)
{
    struct target_state *target = counting->dispatcher->target;
    counters_read(&target->sets, &target->tasks, true);
    event_sets_end_interval(&target->sets);
    target_free_exited(target, true);
    target->uncovered_exit = false;

    thread_times_start(&target->tasks);
    outside_read(&target->outside, &target->tasks, &(struct outside_limits){0});
    const struct rescan_result sums = rescan_and_sum(counting->dispatcher);
    counting->accounted = sums.accounted;
    counting->major_faults = sums.major_faults;
    counting->paused = target->sets.paused;
    if (target->scope != SCOPE_COMMAND && !counting->paused)
        counting->split = counting->accounted;
}

/* A thread that has not run has not changed its state, except to become runnable. */
static void refresh_threads(struct thread_interval *interval,
                            const struct thread_counting *counting, bool split_by_samples)
{
    const struct tasks *tasks = &interval->target->tasks;
    size_t busy = 0;
    vec_each_pointer (thread, &tasks->threads)
        busy += thread->activity.ran && !thread_exited(thread);
    interval->times.threads = busy;
    const uint64_t turns = busy / STAT_READS_MOST + 1;
    vec_each_pointer (thread, &tasks->threads) {
        const struct mode_split before = thread->counts.accounted;
        struct proc_stat stat;
        const bool due = thread->activity.ran ? (thread->serial + counting->ticks) % turns == 0
                                              : thread->state == 'R';
        if (due && !thread_exited(thread) &&
            proc_thread_stat(thread->process->pid, thread->tid, &stat)) {
            thread_take_stat(thread, &stat);
            thread->activity.runnable = stat.state == 'R';
        }
        if (!split_by_samples)
            thread->activity.split = counting->paused
                                         ? (struct mode_split){0}
                                         : split_gain(thread->counts.accounted, before);
    }
}

static void choose_rows(struct thread_interval *interval, struct tick_record *tick)
{
    struct target_state *target = interval->target;
    const uint64_t now = clock_now();
    vec_each_pointer (thread, &target->tasks.threads) {
        const struct event_fds *clock = event_set_row(target->sets.clock, thread->serial);
        const bool measured =
            ((clock && clock->advanced) || thread->proc_row.used) && !thread->process->in_exec;
        const bool listed = thread->counts.listed || !thread_exited(thread) || measured;
        thread->changed |= thread->counts.listed != listed;
        thread->counts.listed = listed;
        if (thread->activity.ran)
            thread->demand.last_ran_ns = now;
        if (!listed)
            continue;
        tick->threads_total++;
        tick->threads_covered += event_set_covers(target->sets.clock, thread->serial);
        tasks_announce(&target->tasks, thread);
        if (thread->activity.ran || interval->waits->enabled)
            vec_push(&interval->rows, thread);
    }
}

static bool leaves_threads_out(const struct target_state *target, const struct event_set *set)
{
    if (target->uncovered_exit || (!set->complete && target->lineage_doubted))
        return true;
    if (set->inherited.count < target->tasks.threads.count)
        vec_each_pointer (thread, &target->tasks.threads)
            if (!event_set_covers(set, thread->serial))
                return true;
    return false;
}

/* What the inherited counters hold, apart from those that serve as a row. */
static struct counter_value sum_inherited(struct counter_site site, bool *broken)
{
    struct counter_value sum = {0};
    vec_each_pointer (inherited, &site.set->inherited_fds) {
        *broken |= inherited->broken;
        if (inherited->advanced && event_set_row(site.set, inherited->owner) != inherited)
            counter_value_add(&sum, matrix_site_value(site, inherited));
    }
    return sum;
}

static bool read_row(const struct counter_sites *where, const struct thread *thread,
                     struct scaled_row *row, struct counter_value *by_site, bool *broken)
{
    *row = (struct scaled_row){0};
    vec_each (site, &where->sites) {
        const struct event_fds *fds = event_set_row(site->set, thread->serial);
        const struct event_fds *inherited = event_set_inherited(site->set, thread->serial);
        if (!fds || fds->broken) {
            *broken |= fds && !inherited;
            return thread->counts.counted && !thread->activity.ran;
        }
        row->also_inherited = inherited && inherited != fds;
        *by_site = matrix_site_value(*site, fds);
        counter_value_join(&row->value, *by_site++);
    }
    return true;
}

static void count_perf_event(struct thread_interval *interval, size_t column,
                             struct emitted_event *entry)
{
    const struct target_state *target = interval->target;
    const struct event_set *sampler = counting_sampler(&target->sets, entry->event);
    if (sampler) {
        const struct sampled_threads rows = {interval->dispatcher, interval->rows.items,
                                             interval->rows.count, interval->skew_ns,
                                             leaves_threads_out(target, sampler)};
        count_sampled(&interval->matrix, column, sampler, &rows, entry->carry);
        return;
    }
    struct counter_sites where = {0};
    matrix_find_sites(&target->sets, entry->event, &where);
    struct scaling_input input = {
        .rows = xcalloc(interval->rows.count, sizeof(*input.rows)),
        .ran_ns = interval->matrix.totals[interval->matrix.clock].enabled_ns,
        .skew_ns = target->sets.pin_rows ? interval->skew_ns : 0,
        .software = !entry->event->hardware,
        .unscaled = entry->event->reach == REACH_SOME_CPUS,
    };
    size_t *places = xcalloc(interval->rows.count, sizeof(*places));
    const size_t sites = where.sites.count;
    struct counter_value *inherited =
        xcalloc((1 + interval->rows.count) * sites, sizeof(*inherited));
    struct counter_value *by_site = inherited + sites;
    const bool by_core_type =
        core_types_timed(&interval->matrix, &where) && !(input.unscaled && target->sets.pin_rows);
    input.unscaled &= !by_core_type;
    bool partial = input.unscaled && entry->event->hardware && !target->sets.pin_rows;
    bool open = false;
    vec_each (site, &where.sites) {
        inherited[site - where.sites.items] = sum_inherited(*site, &partial);
        counter_value_join(&input.inherited, inherited[site - where.sites.items]);
        partial |= leaves_threads_out(target, site->set);
        open |=
            site->set->own.count || site->set->inherited_fds.count || !target->tasks.threads.count;
    }
    for (size_t i = 0; where.sites.count && i < interval->rows.count; i++)
        if (read_row(&where, interval->rows.items[i], &input.rows[input.row_count],
                     &by_site[input.row_count * sites], &partial))
            places[input.row_count++] = i;

    const struct core_type_counts types = {column, &where, inherited, by_site, places};
    struct scaled_total total = by_core_type ? core_types_scale(&interval->matrix, &input, &types)
                                             : scale_event_counts(&input, entry->carry);
    /* Time on CPUs where the event does not exist is not time that it missed. */
    if (input.unscaled && !partial)
        total.value.running = total.value.enabled;
    const bool counts_switches = strcmp(entry->event->canonical, "context-switches") == 0;
    for (size_t i = 0; i < input.row_count; i++) {
        *matrix_at(&interval->matrix, places[i], column) = input.rows[i].count;
        if (counts_switches)
            interval->rows.items[places[i]]->activity.switches = (uint32_t)input.rows[i].value.raw;
    }
    /* With threads left out and none that ran, 0 would say nothing true. */
    const bool blind = !open || (partial && !total.value.enabled && target->uncovered_exit);
    if (where.sites.count)
        matrix_set_total(&interval->matrix, column, blind ? NAN : total.count, total.value,
                         partial);
    proc_rows_fill(&interval->matrix, column, interval->rows.items, interval->rows.count);
    free(places);
    free(inherited);
    free(input.rows);
    vec_free(&where.sites);
}

static void count_mode_time(struct thread_interval *interval, size_t column,
                            const struct event *event)
{
    struct count_matrix *matrix = &interval->matrix;
    const struct total_record *clock = &matrix->totals[matrix->clock];
    double rest_ns = clock->count;
    double sum = 0;
    for (size_t row = 0; row < interval->rows.count; row++) {
        const struct mode_split own = interval->rows.items[row]->activity.split;
        const double ns = *matrix_at(matrix, row, matrix->clock);
        const double part = matrix_mode_time(event, ns, split_known(own) ? own : interval->split);
        *matrix_at(matrix, row, column) = part;
        if (!isnan(part)) {
            rest_ns -= ns;
            sum += part;
        }
    }
    matrix_set_derived_total(matrix, column,
                             sum + matrix_mode_time(event, rest_ns, interval->split),
                             clock->status == STATUS_PARTIAL);
}

static void count_switch_records(struct thread_interval *interval, size_t column,
                                 const struct event *event)
{
    const struct target_state *target = interval->target;
    const struct event_set *set = event_sets_find(&target->sets, SET_SWITCHES);
    if (!set || set->warming)
        return;
    const bool switches = event->source == SOURCE_SWITCH_RECORDS;
    bool partial = interval->activity->switches_lost || target->uncovered_exit;
    vec_each_pointer (thread, &target->tasks.threads)
        partial |= (thread->activity.ran || !thread->counts.counted) &&
                   !event_set_covers(set, thread->serial);
    for (size_t row = 0; row < interval->rows.count; row++) {
        const struct thread *thread = interval->rows.items[row];
        if (thread->counts.counted &&
            (!thread->activity.ran || event_set_covers(set, thread->serial)))
            *matrix_at(&interval->matrix, row, column) =
                switches ? thread->activity.switches : thread->activity.migrations;
    }
    const uint64_t total = switches ? interval->activity->switches : interval->activity->migrations;
    matrix_set_derived_total(&interval->matrix, column, partial && !total ? NAN : (double)total,
                             partial);
}

static void fill_matrix(struct thread_interval *interval, struct emitted_plan *emitted)
{
    const size_t clock = interval->matrix.clock;
    count_perf_event(interval, clock, &emitted->events.items[clock]);
    vec_each (entry, &emitted->events)
        if (is_core_type_clock(entry->event))
            count_perf_event(interval, (size_t)(entry - emitted->events.items), entry);
    for (size_t column = 0; column < emitted->events.count; column++) {
        struct emitted_event *entry = &emitted->events.items[column];
        if (column == clock || is_core_type_clock(entry->event) ||
            entry->event->status != STATUS_OK)
            continue;
        switch (entry->event->source) {
        case SOURCE_PERF:
            count_perf_event(interval, column, entry);
            break;
        case SOURCE_USER_TIME:
        case SOURCE_SYSTEM_TIME:
            count_mode_time(interval, column, entry->event);
            break;
        case SOURCE_SWITCH_RECORDS:
        case SOURCE_MIGRATION_RECORDS:
            count_switch_records(interval, column, entry->event);
            break;
        case SOURCE_CORE_TYPE_PART:
            core_types_finish_part(&interval->matrix, column);
            break;
        }
    }
}

static void emit_rows(struct thread_interval *interval, uint64_t now, uint64_t interval_ns)
{
    struct target_state *target = interval->target;
    const struct event_set *switches = event_sets_find(&target->sets, SET_SWITCHES);
    for (size_t row = 0; row < interval->rows.count; row++) {
        struct thread *thread = interval->rows.items[row];
        struct counts_record *counts = matrix_emit_row(&interval->matrix, row, target->queue,
                                                       RECORD_THREAD_COUNTS, thread->id);
        const double ran_ns = fmax(*matrix_at(&interval->matrix, row, interval->matrix.clock), 0);
        if (interval->waits->enabled && switches &&
            (!thread->activity.ran || event_set_covers(switches, thread->serial)))
            waits_end_interval(interval->waits, thread, now, fmax((double)interval_ns - ran_ns, 0),
                               interval->activity->switches_lost, counts);
        if (!interval->waits->gives_times)
            thread_times_end_interval(thread, &interval->times,
                                      *matrix_at(&interval->matrix, row, interval->matrix.clock),
                                      counts);
    }
}

static struct thread_coverage find_coverage(const struct thread_interval *interval,
                                            struct mode_split accounted)
{
    const struct target_state *target = interval->target;
    const struct event_set *sampler = event_sets_find(&target->sets, SET_SAMPLER);
    struct thread_coverage coverage =
        sample_coverage(interval->matrix.emitted, interval->activity, interval->split);
    /* A sample in a window stands for as many as its weight says. */
    const struct mode_split weights = interval->activity->split;
    const uint64_t period_ns = interval->matrix.emitted->sample_period_ns;
    if (sampler && sampler->cycle && period_ns)
        coverage.taken_samples = (double)(weights.user + weights.kernel) / (double)period_ns;
    double explained_ns = UNEXPLAINED_MS * NS_PER_MS;
    for (size_t row = 0; row < interval->rows.count; row++) {
        const struct thread *thread = interval->rows.items[row];
        explained_ns += fmax(*matrix_at(&interval->matrix, row, interval->matrix.clock), 0);
        coverage.unsampled |=
            sampler && thread->activity.ran && !event_set_covers(sampler, thread->serial);
    }
    vec_each_pointer (thread, &target->tasks.threads)
        coverage.rowless |=
            !thread->counts.counted && thread_can_open(thread) && !thread->demand.queued;
    coverage.unexplained = (double)(accounted.user + accounted.kernel) > explained_ns;
    /* Threads that ended before the sampler was replaced had the old one. */
    coverage.unsampled &= !sampler || !sampler->carried.running;
    coverage.unsampled |= coverage.unexplained && sampler && !sampler->complete;
    return coverage;
}

/* The scheduler's accounting goes on through a pause, so it says nothing of a region. */
static void choose_split(struct thread_counting *counting, bool by_samples,
                         struct mode_split accounted, bool measured)
{
    if (by_samples && split_known(counting->dispatcher->activity.split))
        counting->split = counting->dispatcher->activity.split;
    else if (!counting->paused && split_known(accounted))
        counting->split = accounted;
    else if (counting->paused && !by_samples)
        counting->split = (struct mode_split){0};
    if (counting->paused && !by_samples && measured)
        notices_set(&counting->dispatcher->target->notices, "region-split",
                    "CPU time is not split into user and kernel in an interval that was partly "
                    "paused; sample the kernel too, as root, or measure a longer region");
}

uint64_t count_threads_read(struct thread_counting *counting)
{
    struct target_state *target = counting->dispatcher->target;
    for (int tries = 0; tries < READ_TRIES; tries++) {
        const uint64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
        counting->read_ns = clock_now();
        if (tries && target->tasks.threads.count > REREAD_MOST)
            counters_read_active(&target->sets, &target->tasks);
        else
            counters_read(&target->sets, &target->tasks, false);
        const uint64_t used_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
        if (clock_now() - counting->read_ns < 2 * used_ns + HELD_UP_US * NS_PER_US)
            break;
    }
    return counting->read_ns;
}

struct thread_coverage count_threads(struct thread_counting *counting, struct emitted_plan *emitted,
                                     struct tick_record *tick)
{
    struct target_state *target = counting->dispatcher->target;
    const struct rescan_result sums = rescan_and_sum(counting->dispatcher);
    proc_rows_end_interval(&target->tasks, &target->sets);
    counters_mark_threads(&target->sets, &target->tasks);
    const struct mode_split accounted = split_gain(sums.accounted, counting->accounted);
    counting->accounted = sums.accounted;
    const bool by_samples = samples_split_time(emitted, counting->dispatcher);
    choose_split(counting, by_samples, accounted, tick->interval_ns > 0);
    tick->resident_bytes = sums.resident_bytes;
    outside_read(&target->outside, &target->tasks, &tick->outside);
    tick->outside.major_faults = saturating_sub(sums.major_faults, counting->major_faults);
    counting->major_faults = sums.major_faults;
    /* These sums go on through a pause. */
    if (counting->paused)
        tick->outside = (struct outside_limits){0};

    struct thread_interval interval = {.target = target,
                                       .dispatcher = counting->dispatcher,
                                       .activity = &counting->dispatcher->activity,
                                       .waits = counting->dispatcher->waits,
                                       .split = counting->split};
    interval.times = (struct times_interval){counting->read_ns, tick->interval_ns, counting->ticks,
                                             .unusable = counting->paused};
    const uint64_t read_ns = clock_now() - counting->read_ns;
    refresh_threads(&interval, counting, by_samples);
    counting->ticks++;
    counting->paused = target->sets.paused;
    choose_rows(&interval, tick);
    const uint64_t skew_ns = read_ns * MIN(interval.rows.count, cpuset_count(&target->sets.cpus));
    interval.skew_ns = 2 * MAX(skew_ns, counting->last_skew_ns);
    counting->last_skew_ns = skew_ns;
    interval.matrix = matrix_create(emitted, interval.rows.count);
    fill_matrix(&interval, emitted);
    const struct thread_coverage coverage = find_coverage(&interval, accounted);
    emit_rows(&interval, counting->read_ns, tick->interval_ns);
    matrix_emit_totals(&interval.matrix, target->queue);
    matrix_free(&interval.matrix);
    vec_free(&interval.rows);
    return coverage;
}
