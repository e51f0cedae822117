#include "collect/budget/deferred/proc_rows.h"

#include <math.h>
#include <string.h>

static double running_ns(const struct proc_counts *counts)
{
    return counts->running_ns;
}

static double faults(const struct proc_counts *counts)
{
    return counts->minor_faults + counts->major_faults;
}

static double minor_faults(const struct proc_counts *counts)
{
    return counts->minor_faults;
}

static double major_faults(const struct proc_counts *counts)
{
    return counts->major_faults;
}

static double switches(const struct proc_counts *counts)
{
    return counts->switches;
}

static double migrations(const struct proc_counts *counts)
{
    return counts->migrations;
}

typedef double proc_figure(const struct proc_counts *counts);

static proc_figure *const figures[] = {
    [PERF_COUNT_SW_CPU_CLOCK] = running_ns,         [PERF_COUNT_SW_TASK_CLOCK] = running_ns,
    [PERF_COUNT_SW_PAGE_FAULTS] = faults,           [PERF_COUNT_SW_CONTEXT_SWITCHES] = switches,
    [PERF_COUNT_SW_CPU_MIGRATIONS] = migrations,    [PERF_COUNT_SW_PAGE_FAULTS_MIN] = minor_faults,
    [PERF_COUNT_SW_PAGE_FAULTS_MAJ] = major_faults,
};

/* NULL if /proc has none. It does not tell the modes apart. */
static proc_figure *figure_of(const struct event *event)
{
    const struct perf_event_attr *attr = &event->parts[0].attr;
    const bool plain = attr->type == PERF_TYPE_SOFTWARE && attr->config < COUNT_OF(figures) &&
                       !strchr(event->canonical, ':') && event->reach == REACH_THREAD;
    return plain ? figures[attr->config] : NULL;
}

bool proc_rows_can_serve(const struct event_sets *sets)
{
    vec_each_pointer (set, &sets->all)
        for (size_t i = 0; is_counter_set(set) && i < set->config.group.member_count; i++) {
            const struct event *event = set->config.group.members[i].event;
            if (event && !figure_of(event))
                return false;
        }
    vec_each_pointer (set, &sets->all)
        if (set->config.kind == SET_SAMPLER && set->config.group.members[0].event->hardware)
            return false;
    return true;
}

void proc_rows_read(struct thread *thread)
{
    struct proc_row *row = &thread->proc_row;
    struct proc_counts now;
    if (thread_exited(thread) || !proc_thread_counts(thread->process->pid, thread->tid, &now))
        return;
    row->gain.running_ns += now.running_ns - row->last.running_ns;
    row->gain.minor_faults += now.minor_faults - row->last.minor_faults;
    row->gain.major_faults += now.major_faults - row->last.major_faults;
    row->gain.switches += now.switches - row->last.switches;
    row->gain.migrations += now.migrations - row->last.migrations;
    row->last = now;
    row->used = true;
}

void proc_rows_restart(struct thread *thread)
{
    proc_rows_read(thread);
    thread->proc_row = (struct proc_row){.last = thread->proc_row.last};
}

void proc_rows_end_interval(struct tasks *tasks, const struct event_sets *sets)
{
    vec_each_pointer (thread, &tasks->threads) {
        /* Until the command has a child, its inherited counters are its row. */
        if (thread->load.inherited_only && event_set_row(sets->clock, thread->serial))
            proc_rows_restart(thread);
        else if (thread->load.inherited_only)
            proc_rows_read(thread);
        thread->activity.ran |= thread->proc_row.gain.running_ns > 0;
    }
}

void proc_rows_fill(const struct count_matrix *matrix, size_t column, struct thread *const *rows,
                    size_t row_count)
{
    proc_figure *const figure = figure_of(matrix->emitted->events.items[column].event);
    double spare = matrix->totals[column].count;
    double wanted = 0;
    for (size_t i = 0; figure && i < row_count; i++) {
        spare -= fmax(*matrix_at(matrix, i, column), 0);
        wanted += rows[i]->proc_row.used ? fmax(figure(&rows[i]->proc_row.gain), 0) : 0;
    }
    const double share = wanted > 0 ? fmin(fmax(spare, 0) / wanted, 1) : 1;
    for (size_t i = 0; figure && !isnan(spare) && i < row_count; i++) {
        double *cell = matrix_at(matrix, i, column);
        const double gain = figure(&rows[i]->proc_row.gain);
        if (rows[i]->proc_row.used && gain >= 0)
            *cell = fmax(*cell, 0) + floor(gain * share);
    }
}
