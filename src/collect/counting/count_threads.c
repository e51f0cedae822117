#include "collect/counting/count_threads.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/number.h"
#include "base/os/clock.h"
#include "collect/counting/count_matrix.h"
#include "collect/counting/counter_read.h"
#include "collect/waits/waits.h"

enum {
    STAT_READS_MOST = 256, /* in one tick; beyond that, busy threads take turns */
    UNEXPLAINED_MS = 30,
};

struct interval {
    struct watch *watch;
    struct sheet sheet;
    VEC(struct thread *) rows;
    struct mode_split split;
    uint64_t skew_ns;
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

static struct process_sums sweep_and_sum(struct watch *watch)
{
    struct process_sums sums;
    struct rusage reaped;
    sweep_tasks(watch, false, &sums);
    if (watch->scope == SCOPE_COMMAND && getrusage(RUSAGE_CHILDREN, &reaped) == 0) {
        sums.accounted.user += timeval_ns(reaped.ru_utime);
        sums.accounted.kernel += timeval_ns(reaped.ru_stime);
    }
    return sums;
}

void count_threads_start(struct thread_counting *counting, struct watch *watch)
{
    harvest_threads(watch);
    layers_end_interval(&watch->layers);
    watch_bury(watch, true);
    watch->activity.uncovered_exit = false;
    watch->measuring = true;
    counting->accounted = sweep_and_sum(watch).accounted;
    counting->paused = watch->layers.paused;
    if (watch->scope != SCOPE_COMMAND && !counting->paused)
        counting->split = counting->accounted;
}

/* A thread that has not run has not changed its state, except to become runnable. */
static void refresh_threads(struct interval *interval, const struct thread_counting *counting,
                            bool split_by_samples)
{
    const struct tasks *tasks = &interval->watch->tasks;
    size_t busy = 0;
    vec_each (thread, &tasks->threads)
        busy += (*thread)->activity.ran && !(*thread)->exited;
    const uint64_t turns = busy / STAT_READS_MOST + 1;
    vec_each (entry, &tasks->threads) {
        struct thread *thread = *entry;
        const struct mode_split before = thread->accounted;
        struct proc_stat stat;
        const bool due = thread->activity.ran ? (thread->serial + counting->ticks) % turns == 0
                                              : thread->state == 'R';
        if (due && !thread->exited && proc_thread_stat(thread->process->pid, thread->tid, &stat)) {
            thread_take_stat(thread, &stat);
            thread->activity.runnable = stat.state == 'R';
        }
        if (!split_by_samples)
            thread->activity.split =
                counting->paused ? (struct mode_split){0} : split_gain(thread->accounted, before);
    }
}

static void choose_rows(struct interval *interval, struct tick_record *tick)
{
    struct watch *watch = interval->watch;
    const uint64_t now = clock_now();
    vec_each (entry, &watch->tasks.threads) {
        struct thread *thread = *entry;
        const struct tap *clock = layer_row(watch->layers.clock, thread->serial);
        const bool measured = clock && clock->advanced && !thread->process->in_exec;
        const bool listed = thread->listed || !thread->exited || measured;
        thread->changed |= thread->listed != listed;
        thread->listed = listed;
        if (thread->activity.ran)
            thread->last_ran_ns = now;
        if (!listed)
            continue;
        tick->threads_total++;
        tick->threads_covered += layer_covers(watch->layers.clock, thread->serial);
        tasks_announce(&watch->tasks, thread);
        if (thread->activity.ran || watch->off_cpu)
            vec_push(&interval->rows, thread);
    }
}

static bool leaves_threads_out(const struct watch *watch, const struct layer *layer)
{
    if (watch->activity.uncovered_exit || (!layer->complete && watch->lineage_doubted))
        return true;
    if (layer->families.count < watch->tasks.threads.count)
        vec_each (thread, &watch->tasks.threads)
            if (!layer_covers(layer, (*thread)->serial))
                return true;
    return false;
}

/* What the families hold, apart from those that serve as a row. */
static struct reading read_families(struct event_site site, bool *broken)
{
    struct reading sum = {0};
    vec_each (entry, &site.layer->family_taps) {
        const struct tap *family = *entry;
        *broken |= family->broken;
        if (family->advanced && layer_row(site.layer, family->owner) != family)
            reading_add(&sum, sheet_reading(site, family));
    }
    return sum;
}

static bool read_row(const struct event_sites *where, const struct thread *thread,
                     struct tally_row *row, bool *broken)
{
    *row = (struct tally_row){0};
    vec_each (site, &where->sites) {
        const struct tap *tap = layer_row(site->layer, thread->serial);
        const struct tap *family = layer_family(site->layer, thread->serial);
        if (!tap || tap->broken) {
            *broken |= tap && !family;
            return thread->counted && !thread->activity.ran;
        }
        row->in_family = family && family != tap;
        reading_join_part(&row->reading, sheet_reading(*site, tap));
    }
    return true;
}

static void count_perf_event(struct interval *interval, size_t column, struct declared_event *entry)
{
    const struct watch *watch = interval->watch;
    struct event_sites where = {0};
    sheet_find_sites(&watch->layers, entry->event, &where);
    struct tally tally = {
        .rows = xcalloc(interval->rows.count, sizeof(*tally.rows)),
        .ran_ns = interval->sheet.totals[interval->sheet.clock].enabled_ns,
        .skew_ns = watch->layers.pin_rows ? interval->skew_ns : 0,
        .software = !entry->event->hardware,
        .unscaled = entry->event->reach == REACH_SOME_CPUS,
    };
    size_t *places = xcalloc(interval->rows.count, sizeof(*places));
    bool partial = tally.unscaled && entry->event->hardware && !watch->layers.pin_rows;
    bool open = false;
    vec_each (site, &where.sites) {
        reading_join_part(&tally.families, read_families(*site, &partial));
        partial |= leaves_threads_out(watch, site->layer);
        open |=
            site->layer->own.count || site->layer->family_taps.count || !watch->tasks.threads.count;
    }
    for (size_t i = 0; where.sites.count && i < interval->rows.count; i++)
        if (read_row(&where, interval->rows.items[i], &tally.rows[tally.row_count], &partial))
            places[tally.row_count++] = i;

    struct tally_total total = tally_event(&tally, &entry->carry);
    /* Time on CPUs where the event does not exist is not time that it missed. */
    if (tally.unscaled && !partial)
        total.reading.running = total.reading.enabled;
    const bool counts_switches = strcmp(entry->event->canonical, "context-switches") == 0;
    for (size_t i = 0; i < tally.row_count; i++) {
        *sheet_cell(&interval->sheet, places[i], column) = tally.rows[i].count;
        if (counts_switches)
            interval->rows.items[places[i]]->activity.switches =
                (uint32_t)tally.rows[i].reading.raw;
    }
    /* With threads left out and none that ran, 0 would say nothing true. */
    const bool blind =
        !open || (partial && !total.reading.enabled && watch->activity.uncovered_exit);
    if (where.sites.count)
        sheet_set_total(&interval->sheet, column, blind ? NAN : total.count, total.reading,
                        partial);
    free(places);
    free(tally.rows);
    vec_free(&where.sites);
}

static void count_mode_time(struct interval *interval, size_t column, const struct event *event)
{
    struct sheet *sheet = &interval->sheet;
    const struct total_record *clock = &sheet->totals[sheet->clock];
    double rest_ns = clock->count;
    double sum = 0;
    for (size_t row = 0; row < interval->rows.count; row++) {
        const struct mode_split own = interval->rows.items[row]->activity.split;
        const double ns = *sheet_cell(sheet, row, sheet->clock);
        const double part = sheet_mode_time(event, ns, split_known(own) ? own : interval->split);
        *sheet_cell(sheet, row, column) = part;
        if (!isnan(part)) {
            rest_ns -= ns;
            sum += part;
        }
    }
    sheet_set_derived_total(sheet, column, sum + sheet_mode_time(event, rest_ns, interval->split),
                            clock->status == STATUS_PARTIAL);
}

static void count_switch_records(struct interval *interval, size_t column,
                                 const struct event *event)
{
    const struct watch *watch = interval->watch;
    const struct layer *layer = layers_find(&watch->layers, LAYER_SWITCHES);
    if (!layer || layer->warming)
        return;
    const bool switches = event->source == SOURCE_SWITCH_RECORDS;
    bool partial = watch->activity.switches_lost || watch->activity.uncovered_exit;
    vec_each (thread, &watch->tasks.threads)
        partial |= ((*thread)->activity.ran || !(*thread)->counted) &&
                   !layer_covers(layer, (*thread)->serial);
    for (size_t row = 0; row < interval->rows.count; row++) {
        const struct thread *thread = interval->rows.items[row];
        if (thread->counted && (!thread->activity.ran || layer_covers(layer, thread->serial)))
            *sheet_cell(&interval->sheet, row, column) =
                switches ? thread->activity.switches : thread->activity.migrations;
    }
    const uint64_t total = switches ? watch->activity.switches : watch->activity.migrations;
    sheet_set_derived_total(&interval->sheet, column, partial && !total ? NAN : (double)total,
                            partial);
}

static void fill_sheet(struct interval *interval, struct declared *declared)
{
    const size_t clock = interval->sheet.clock;
    count_perf_event(interval, clock, &declared->events.items[clock]);
    for (size_t column = 0; column < declared->events.count; column++) {
        struct declared_event *entry = &declared->events.items[column];
        if (column == clock || entry->event->status != STATUS_OK)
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
        }
    }
}

static void feed_rows(struct interval *interval)
{
    struct watch *watch = interval->watch;
    const struct layer *switches = layers_find(&watch->layers, LAYER_SWITCHES);
    const uint64_t now = clock_now();
    for (size_t row = 0; row < interval->rows.count; row++) {
        struct thread *thread = interval->rows.items[row];
        struct counts_record *counts =
            sheet_feed_row(&interval->sheet, row, watch->feed, RECORD_THREAD_COUNTS, thread->id);
        if (watch->off_cpu && switches &&
            (!thread->activity.ran || layer_covers(switches, thread->serial)))
            waits_end_interval(watch, thread, now, counts);
    }
}

static double due_samples(const struct interval *interval)
{
    const struct declared *declared = interval->sheet.declared;
    const struct mode_split split = interval->split;
    const double ns = interval->sheet.totals[interval->sheet.clock].count;
    if (!declared->sample_period_ns || !split_known(split))
        return 0;
    const double share =
        declared->samples_all_time ? 1 : (double)split.user / (double)(split.user + split.kernel);
    return ns * share / (double)declared->sample_period_ns;
}

static struct thread_service judge_service(const struct interval *interval,
                                           struct mode_split accounted)
{
    const struct watch *watch = interval->watch;
    const struct layer *sampler = layers_find(&watch->layers, LAYER_SAMPLER);
    struct thread_service service = {.due_samples = due_samples(interval)};
    double explained_ns = UNEXPLAINED_MS * NS_PER_MS;
    for (size_t row = 0; row < interval->rows.count; row++) {
        const struct thread *thread = interval->rows.items[row];
        explained_ns += fmax(*sheet_cell(&interval->sheet, row, interval->sheet.clock), 0);
        service.unsampled |=
            sampler && thread->activity.ran && !layer_covers(sampler, thread->serial);
    }
    vec_each (thread, &watch->tasks.threads)
        service.rowless |= !(*thread)->counted && !(*thread)->exited && !(*thread)->wants_row &&
                           !(*thread)->denied;
    service.unexplained = (double)(accounted.user + accounted.kernel) > explained_ns;
    service.unsampled |= service.unexplained && sampler && !sampler->complete;
    return service;
}

/* The scheduler's accounting goes on through a pause, so it says nothing of a region. */
static void choose_split(struct thread_counting *counting, struct watch *watch, bool by_samples,
                         struct mode_split accounted, bool measured)
{
    if (by_samples && split_known(watch->activity.split))
        counting->split = watch->activity.split;
    else if (!counting->paused && split_known(accounted))
        counting->split = accounted;
    else if (counting->paused && !by_samples)
        counting->split = (struct mode_split){0};
    if (counting->paused && !by_samples && measured)
        notices_set(&watch->notices, "region-split",
                    "CPU time is not split into user and kernel in an interval that was partly "
                    "paused; sample the kernel too, as root, or measure a longer region");
}

struct thread_service count_threads(struct thread_counting *counting, struct watch *watch,
                                    struct declared *declared, struct tick_record *tick)
{
    const uint64_t began = clock_now();
    harvest_threads(watch);
    const struct process_sums sums = sweep_and_sum(watch);
    harvest_classify(watch);
    const struct mode_split accounted = split_gain(sums.accounted, counting->accounted);
    counting->accounted = sums.accounted;
    choose_split(counting, watch, declared->samples_all_time, accounted, tick->interval_ns > 0);
    tick->resident_bytes = sums.resident_bytes;

    struct interval interval = {.watch = watch, .split = counting->split};
    const uint64_t read_ns = clock_now() - began;
    refresh_threads(&interval, counting, declared->samples_all_time);
    counting->ticks++;
    counting->paused = watch->layers.paused;
    choose_rows(&interval, tick);
    interval.skew_ns = 2 * read_ns * MIN(interval.rows.count, cpuset_count(&watch->layers.cpus));
    interval.sheet = sheet_create(declared, interval.rows.count);
    fill_sheet(&interval, declared);
    const struct thread_service service = judge_service(&interval, accounted);
    feed_rows(&interval);
    sheet_feed_totals(&interval.sheet, watch->feed);
    sheet_free(&interval.sheet);
    vec_free(&interval.rows);
    return service;
}
