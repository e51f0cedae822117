#include "collect/counting/count_cpus.h"

#include <math.h>

#include "base/os/clock.h"
#include "collect/counting/count_matrix.h"
#include "collect/counting/count_sampled.h"
#include "collect/tasks/proc_rescan.h"

/* The matrix's rows are the CPUs, then the threads. */
struct cpu_interval {
    const struct cpus *cpus;
    const struct dispatcher *dispatcher;
    struct count_matrix matrix;
    VEC(struct thread *) threads;
    uint64_t skew_ns; /* how long it took to read the counters */
    bool partial;
};

static void read_counters(struct cpus *cpus)
{
    cpus_read_times(cpus, !cpus->sets->paused);
    const uint64_t began = clock_now();
    vec_each_pointer (set, &cpus->sets->all)
        if (is_read_set(set))
            map_each (own, &set->own)
                event_fds_read(own->pointer, &cpus->sets->descriptors);
    cpus->read_ns = clock_now() - began;
}

static void clear_gains(struct cpus *cpus)
{
    vec_each (cpu, &cpus->open) {
        cpu->gain = (struct cpu_time){0};
    }
}

void count_cpus_start(struct cpus *cpus)
{
    read_counters(cpus);
    clear_gains(cpus);
    event_sets_end_interval(cpus->sets);
}

/* On a CPU, the kernel's task-clock runs while nothing else does too. */
static bool includes_idle(const struct cpu_interval *interval, const struct event *event)
{
    const struct perf_event_attr *attr = &event->parts[0].attr;
    return interval->cpus->cgroup < 0 && attr->type == PERF_TYPE_SOFTWARE &&
           attr->config == PERF_COUNT_SW_TASK_CLOCK;
}

static void count_perf_event(struct cpu_interval *interval, size_t column,
                             const struct event *event)
{
    struct counter_sites where = {0};
    matrix_find_sites(interval->cpus->sets, event, &where);
    const struct event_sets *sets = interval->cpus->sets;
    const struct event_set *sampler = counting_sampler(sets, event);
    if (sampler)
        vec_push(&where.sites, (struct counter_site){sampler, 0});
    struct counter_value sum = {0};
    double total = NAN;
    bool partial = interval->partial || (sampler && interval->dispatcher->activity.throttled);
    for (size_t row = 0; row < interval->cpus->open.count; row++) {
        const struct target_cpu *cpu = &interval->cpus->open.items[row];
        double *entry = matrix_at(&interval->matrix, row, column);
        vec_each (site, &where.sites) {
            const struct event_fds *fds = event_set_own(site->set, (uint32_t)cpu->cpu);
            if (!fds)
                continue;
            struct counter_value value = matrix_site_value(*site, fds);
            const struct event_fds *clock = event_set_own(sets->clock, (uint32_t)cpu->cpu);
            if (sampler && clock)
                value = sampler_value_over(event_fds_joined(fds), clock->slots[0].delta.enabled,
                                           interval->skew_ns);
            if (includes_idle(interval, event))
                value.raw -= value.raw < cpu->gain.idle_ns ? value.raw : cpu->gain.idle_ns;
            const double count = fds->broken ? NAN : counter_value_scaled(value);
            counter_value_add(&sum, value);
            partial |= isnan(count);
            if (!isnan(count)) {
                *entry = fmax(*entry, 0) + count;
                total = fmax(total, 0) + count;
            }
        }
    }
    if (where.sites.count)
        matrix_set_total(&interval->matrix, column, total, sum, partial);
    vec_free(&where.sites);
}

static void count_mode_time(struct cpu_interval *interval, size_t column, const struct event *event)
{
    struct count_matrix *matrix = &interval->matrix;
    const bool sampled = matrix->emitted->samples_all_time;
    struct mode_split whole =
        sampled ? interval->dispatcher->activity.split : (struct mode_split){0};
    double total = 0;
    for (size_t row = 0; row < interval->cpus->open.count; row++) {
        const struct cpu_time *gain = &interval->cpus->open.items[row].gain;
        const bool own = interval->cpus->cgroup < 0 && (gain->user_ns || gain->system_ns);
        const double ns = *matrix_at(matrix, row, matrix->clock);
        const double part = matrix_mode_time(
            event, ns, own ? (struct mode_split){gain->user_ns, gain->system_ns} : whole);
        *matrix_at(matrix, row, column) = part;
        total += isnan(ns) ? 0 : part;
    }
    double threads = 0;
    for (size_t i = 0; sampled && i < interval->threads.count; i++) {
        const size_t row = interval->cpus->open.count + i;
        const double part = matrix_mode_time(event, *matrix_at(matrix, row, matrix->clock),
                                             interval->threads.items[i]->activity.split);
        *matrix_at(matrix, row, column) = part;
        threads += fmax(part, 0);
    }
    for (size_t i = 0; threads > total && i < interval->threads.count; i++) {
        double *entry = matrix_at(matrix, interval->cpus->open.count + i, column);
        *entry = floor(*entry * total / threads);
    }
    matrix_set_derived_total(matrix, column, total, interval->partial);
}

static void count_core_type_part(struct cpu_interval *interval, size_t column,
                                 const struct event *event)
{
    struct count_matrix *matrix = &interval->matrix;
    size_t whole = 0;
    while (matrix->emitted->events.items[whole].event != event->whole)
        whole++;
    double total = NAN;
    for (size_t row = 0; row < interval->cpus->open.count; row++) {
        const double count = *matrix_at(matrix, row, whole);
        if (cpuset_has(event->core_type, interval->cpus->open.items[row].cpu) && !isnan(count))
            total = fmax(total, 0) + count;
    }
    const struct total_record *all = &matrix->totals[whole];
    const double raw = all->count > 0 ? fmax(total, 0) * all->raw / all->count : 0;
    matrix_set_total(matrix, column, total,
                     (struct counter_value){(uint64_t)raw, all->enabled_ns, all->running_ns},
                     all->status == STATUS_PARTIAL);
}

/* Shares out a column's total by the samples of `source`. A hardware sampler can miss whole
 * periods, so only its shares are used. Other samples are counts in themselves. */
static void estimate_threads(struct cpu_interval *interval, size_t column,
                             const struct event *source)
{
    const struct map *estimates = &interval->dispatcher->estimates;
    const struct total_record *total = &interval->matrix.totals[column];
    double sum = 0;
    map_each (entry, estimates)
        sum += (uint32_t)entry->key == source->id ? (double)entry->number : 0;
    if (column == interval->matrix.clock)
        sum -= (double)map_get(estimates, map_pair(0, source->id));
    if (!total->event)
        return;
    const double count = total->count / interval->matrix.emitted->events.items[column].event->scale;
    const double factor = sum > 0 && (source->hardware || sum > count) ? count / sum : 1;
    for (size_t i = 0; i < interval->threads.count; i++) {
        const struct thread *thread = interval->threads.items[i];
        const uint64_t periods = map_get(estimates, map_pair(thread->serial, source->id));
        /* A thread that ran between two samples of a hardware event has an unknown count. */
        const bool unknown = !periods && source->hardware && thread->activity.ran && count > 0;
        *matrix_at(&interval->matrix, interval->cpus->open.count + i, column) =
            unknown ? NAN : floor((double)periods * factor);
    }
}

static bool is_sampled(const struct event_sets *sets, const struct event *event)
{
    vec_each_pointer (set, &sets->all) {
        const struct event_set_config *config = &set->config;
        if (config->kind == SET_SAMPLER && config->role != SAMPLER_DATA &&
            config->group.members[0].event == event && !set->warming)
            return true;
    }
    return false;
}

static void fill_matrix(struct cpu_interval *interval)
{
    const struct emitted_plan *emitted = interval->matrix.emitted;
    for (size_t column = 0; column < emitted->events.count; column++) {
        const struct event *event = emitted->events.items[column].event;
        if (event->status != STATUS_OK || event->source != SOURCE_PERF)
            continue;
        count_perf_event(interval, column, event);
        if (is_sampled(interval->cpus->sets, event))
            estimate_threads(interval, column, event);
        else if (event == emitted->clock && emitted->samples_all_time)
            estimate_threads(interval, column, emitted->leading);
    }
    for (size_t column = 0; column < emitted->events.count; column++) {
        const struct event *event = emitted->events.items[column].event;
        if (event->source == SOURCE_USER_TIME || event->source == SOURCE_SYSTEM_TIME)
            count_mode_time(interval, column, event);
        else if (event->source == SOURCE_CORE_TYPE_PART)
            count_core_type_part(interval, column, event);
    }
}

static void choose_threads(struct cpu_interval *interval, struct tasks *tasks,
                           struct tick_record *tick)
{
    vec_each_pointer (thread, &tasks->threads) {
        if (!thread->counts.listed && !thread->activity.ran)
            continue;
        struct proc_stat stat;
        if (!thread_exited(thread) && (thread->activity.ran || thread->state == 'R') &&
            proc_thread_stat(thread->process->pid, thread->tid, &stat))
            thread_take_stat(thread, &stat);
        thread->changed |= !thread->counts.listed;
        thread->counts.listed = thread->counts.counted = true;
        tasks_announce(tasks, thread);
        vec_push(&interval->threads, thread);
    }
    tick->threads_total = tick->threads_covered = (uint32_t)interval->threads.count;
}

void count_cpus(struct cpus *cpus, struct dispatcher *dispatcher,
                const struct emitted_plan *emitted, struct tick_record *tick)
{
    struct tasks *tasks = &dispatcher->target->tasks;

    const uint64_t last_read_ns = cpus->read_ns;
    read_counters(cpus);
    const uint64_t skew_ns = last_read_ns + cpus->read_ns;
    rescan_tasks(dispatcher, false);
    struct cpu_interval interval = {.cpus = cpus,
                                    .dispatcher = dispatcher,
                                    .skew_ns = skew_ns,
                                    .partial = cpus_missed_any(cpus)};
    choose_threads(&interval, tasks, tick);
    interval.matrix = matrix_create(emitted, cpus->open.count + interval.threads.count);
    fill_matrix(&interval);

    for (size_t row = 0; row < cpus->open.count; row++)
        if (cpus_wants(cpus, cpus->open.items[row].cpu))
            matrix_emit_row(&interval.matrix, row, tasks->queue, RECORD_CPU_COUNTS,
                            (uint32_t)cpus->open.items[row].cpu);
    const uint64_t now = clock_now();
    for (size_t i = 0; i < interval.threads.count; i++) {
        struct thread *thread = interval.threads.items[i];
        struct counts_record *counts = matrix_emit_row(
            &interval.matrix, cpus->open.count + i, tasks->queue, RECORD_THREAD_COUNTS, thread->id);
        if (dispatcher->waits->enabled)
            waits_end_interval(dispatcher->waits, thread, now, (double)tick->interval_ns,
                               dispatcher->activity.switches_lost, counts);
    }
    matrix_emit_totals(&interval.matrix, tasks->queue);
    matrix_free(&interval.matrix);
    vec_free(&interval.threads);
    clear_gains(cpus);
}
