#include "collect/counting/count_cpus.h"

#include <math.h>

#include "base/os/clock.h"
#include "collect/counting/count_matrix.h"
#include "collect/tasks/proc_rescan.h"
#include "collect/waits/waits.h"

/* The sheet's rows are the CPUs, then the threads. */
struct interval {
    const struct cpus *cpus;
    struct watch *watch;
    struct sheet sheet;
    VEC(struct thread *) threads;
    bool partial;
};

static void harvest(struct cpus *cpus, struct watch *watch)
{
    cpus_read_times(cpus, watch, !watch->layers.paused);
    vec_each (layer, &watch->layers.all)
        if (layer_counts(&(*layer)->spec))
            map_each (own, &(*layer)->own)
                tap_harvest(own->pointer, &watch->layers.descriptors);
}

static void clear_gains(struct cpus *cpus)
{
    vec_each (cpu, &cpus->open) {
        cpu->gain = (struct cpu_time){0};
    }
}

void count_cpus_start(struct cpus *cpus, struct watch *watch)
{
    harvest(cpus, watch);
    clear_gains(cpus);
    layers_end_interval(&watch->layers);
    watch->measuring = true;
}

/* On a CPU, the kernel's task-clock runs while nothing else does too. */
static bool includes_idle(const struct interval *interval, const struct event *event)
{
    const struct perf_event_attr *attr = &event->parts[0].attr;
    return interval->cpus->cgroup < 0 && attr->type == PERF_TYPE_SOFTWARE &&
           attr->config == PERF_COUNT_SW_TASK_CLOCK;
}

static void count_perf_event(struct interval *interval, size_t column, const struct event *event)
{
    struct event_sites where = {0};
    sheet_find_sites(&interval->watch->layers, event, &where);
    struct reading sum = {0};
    double total = NAN;
    bool partial = interval->partial;
    for (size_t row = 0; row < interval->cpus->open.count; row++) {
        const struct watched_cpu *cpu = &interval->cpus->open.items[row];
        double *cell = sheet_cell(&interval->sheet, row, column);
        vec_each (site, &where.sites) {
            const struct tap *tap = layer_own(site->layer, (uint32_t)cpu->cpu);
            if (!tap)
                continue;
            struct reading reading = sheet_reading(*site, tap);
            if (includes_idle(interval, event))
                reading.raw -= reading.raw < cpu->gain.idle_ns ? reading.raw : cpu->gain.idle_ns;
            const double count = tap->broken ? NAN : reading_scaled(reading);
            reading_add(&sum, reading);
            partial |= isnan(count);
            if (!isnan(count)) {
                *cell = fmax(*cell, 0) + count;
                total = fmax(total, 0) + count;
            }
        }
    }
    if (where.sites.count)
        sheet_set_total(&interval->sheet, column, total, sum, partial);
    vec_free(&where.sites);
}

static void count_mode_time(struct interval *interval, size_t column, const struct event *event)
{
    struct sheet *sheet = &interval->sheet;
    const bool sampled = sheet->declared->samples_all_time;
    struct mode_split whole = sampled ? interval->watch->activity.split : (struct mode_split){0};
    double total = 0;
    for (size_t row = 0; row < interval->cpus->open.count; row++) {
        const struct cpu_time *gain = &interval->cpus->open.items[row].gain;
        const bool own = interval->cpus->cgroup < 0 && (gain->user_ns || gain->system_ns);
        const double ns = *sheet_cell(sheet, row, sheet->clock);
        const double part = sheet_mode_time(
            event, ns, own ? (struct mode_split){gain->user_ns, gain->system_ns} : whole);
        *sheet_cell(sheet, row, column) = part;
        total += isnan(ns) ? 0 : part;
    }
    double threads = 0;
    for (size_t i = 0; sampled && i < interval->threads.count; i++) {
        const size_t row = interval->cpus->open.count + i;
        const double part = sheet_mode_time(event, *sheet_cell(sheet, row, sheet->clock),
                                            interval->threads.items[i]->activity.split);
        *sheet_cell(sheet, row, column) = part;
        threads += fmax(part, 0);
    }
    for (size_t i = 0; threads > total && i < interval->threads.count; i++) {
        double *cell = sheet_cell(sheet, interval->cpus->open.count + i, column);
        *cell = floor(*cell * total / threads);
    }
    sheet_set_derived_total(sheet, column, total, interval->partial);
}

/* Shares out a column's total by the samples of `source`. A hardware sampler can miss whole
 * periods, so only its shares are used. Other samples are counts in themselves. */
static void estimate_threads(struct interval *interval, size_t column, const struct event *source)
{
    const struct map *estimates = &interval->watch->estimates;
    const struct total_record *total = &interval->sheet.totals[column];
    double sum = 0;
    map_each (entry, estimates)
        sum += (uint32_t)entry->key == source->id ? (double)entry->number : 0;
    if (column == interval->sheet.clock)
        sum -= (double)map_get(estimates, map_pair(0, source->id));
    if (!total->event)
        return;
    const double count = total->count / interval->sheet.declared->events.items[column].event->scale;
    const double factor = sum > 0 && (source->hardware || sum > count) ? count / sum : 1;
    for (size_t i = 0; i < interval->threads.count; i++) {
        const uint64_t key = map_pair(interval->threads.items[i]->serial, source->id);
        *sheet_cell(&interval->sheet, interval->cpus->open.count + i, column) =
            floor((double)map_get(estimates, key) * factor);
    }
}

static bool is_sampled(const struct watch *watch, const struct event *event)
{
    vec_each (entry, &watch->layers.all) {
        const struct layer_spec *spec = &(*entry)->spec;
        if (spec->kind == LAYER_SAMPLER && spec->role != SAMPLER_DATA &&
            spec->group.members[0].event == event && !(*entry)->warming)
            return true;
    }
    return false;
}

static void fill_sheet(struct interval *interval)
{
    const struct declared *declared = interval->sheet.declared;
    for (size_t column = 0; column < declared->events.count; column++) {
        const struct event *event = declared->events.items[column].event;
        if (event->status != STATUS_OK || event->source != SOURCE_PERF)
            continue;
        count_perf_event(interval, column, event);
        if (is_sampled(interval->watch, event))
            estimate_threads(interval, column, event);
        else if (event == declared->clock && declared->samples_all_time)
            estimate_threads(interval, column, declared->leading);
    }
    for (size_t column = 0; column < declared->events.count; column++) {
        const struct event *event = declared->events.items[column].event;
        if (event->source == SOURCE_USER_TIME || event->source == SOURCE_SYSTEM_TIME)
            count_mode_time(interval, column, event);
    }
}

static void choose_threads(struct interval *interval, struct tick_record *tick)
{
    struct watch *watch = interval->watch;
    vec_each (entry, &watch->tasks.threads) {
        struct thread *thread = *entry;
        if (!thread->listed && !thread->activity.ran)
            continue;
        struct proc_stat stat;
        if (!thread->exited && (thread->activity.ran || thread->state == 'R') &&
            proc_thread_stat(thread->process->pid, thread->tid, &stat))
            thread_take_stat(thread, &stat);
        thread->changed |= !thread->listed;
        thread->listed = thread->counted = true;
        tasks_announce(&watch->tasks, thread);
        vec_push(&interval->threads, thread);
    }
    tick->threads_total = tick->threads_covered = (uint32_t)interval->threads.count;
}

void count_cpus(struct cpus *cpus, struct watch *watch, const struct declared *declared,
                struct tick_record *tick)
{
    struct process_sums sums;
    harvest(cpus, watch);
    sweep_tasks(watch, false, &sums);
    struct interval interval = {
        .cpus = cpus, .watch = watch, .partial = cpus_missed_any(cpus, watch)};
    choose_threads(&interval, tick);
    interval.sheet = sheet_create(declared, cpus->open.count + interval.threads.count);
    fill_sheet(&interval);

    for (size_t row = 0; row < cpus->open.count; row++)
        if (cpus_wants(cpus, cpus->open.items[row].cpu))
            sheet_feed_row(&interval.sheet, row, watch->feed, RECORD_CPU_COUNTS,
                           (uint32_t)cpus->open.items[row].cpu);
    const uint64_t now = clock_now();
    for (size_t i = 0; i < interval.threads.count; i++) {
        struct thread *thread = interval.threads.items[i];
        struct counts_record *counts = sheet_feed_row(
            &interval.sheet, cpus->open.count + i, watch->feed, RECORD_THREAD_COUNTS, thread->id);
        if (watch->off_cpu)
            waits_end_interval(watch, thread, now, counts);
    }
    sheet_feed_totals(&interval.sheet, watch->feed);
    sheet_free(&interval.sheet);
    vec_free(&interval.threads);
    map_free(&watch->estimates);
    clear_gains(cpus);
}
