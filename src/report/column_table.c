#include "report/column_table.h"

#include <math.h>
#include <string.h>

#include "base/os/clock.h"
#include "model/query/function_names.h"

enum {
    THREADS = 1 << TABLE_THREADS,
    PROCESSES = 1 << TABLE_PROCESSES,
    PROGRAMS = 1 << TABLE_PROGRAMS,
    CPUS = 1 << TABLE_CPUS,
    SYMBOLS = 1 << TABLE_SYMBOLS,
    MODULES = 1 << TABLE_MODULES,
    TASKS = THREADS | PROCESSES | PROGRAMS,
    COUNTED = TASKS | CPUS,
    SAMPLED = SYMBOLS | MODULES,
};

static bool has_processes(const struct snapshot *snapshot, enum span span)
{
    for (size_t i = 1; i < snapshot->thread_count; i++)
        if (snapshot->threads[i].pid != snapshot->threads[0].pid &&
            (span == SPAN_TOTAL || snapshot->threads[i].in_interval))
            return true;
    return false;
}

static bool has_runs(const struct snapshot *snapshot, enum span span)
{
    (void)span;
    return snapshot->runs_counted;
}

static bool has_clock(const struct snapshot *snapshot, enum span span)
{
    (void)span;
    return snapshot_find_clock(snapshot) >= 0;
}

static bool has_total_time(const struct snapshot *snapshot, enum span span)
{
    return span == SPAN_TOTAL && has_clock(snapshot, span);
}

static bool has_off_cpu(const struct snapshot *snapshot, enum span span)
{
    (void)span;
    return snapshot_has_times(snapshot);
}

static bool has_call_graphs(const struct snapshot *snapshot, enum span span)
{
    (void)span;
    return snapshot->call_graph != CALL_GRAPH_NONE;
}

static const double *counts_of(const struct row *row)
{
    return row->thread ? row->thread->counts : row->cpu->counts[row->span];
}

static double percent_of_span(const struct row *row, double ns, const double spans[SPAN_COUNT])
{
    const double seconds = spans[row->span];
    return seconds > 0 ? 100 * ns / NS_PER_S / seconds : NAN;
}

/* Defines a value that needs no index. */
#define SINGLE_VALUE(name, expression)                                                             \
    static double name(const struct row *row, size_t index)                                        \
    {                                                                                              \
        (void)index;                                                                               \
        return (expression);                                                                       \
    }

static double unless_unattributed(const struct row *row, double value)
{
    return row->thread->kind == ROW_UNATTRIBUTED ? NAN : value;
}

SINGLE_VALUE(tid_value, unless_unattributed(row, row->thread->tid))
SINGLE_VALUE(pid_value, unless_unattributed(row, row->thread->pid))
SINGLE_VALUE(thread_count_value, unless_unattributed(row, row->thread->thread_count))
SINGLE_VALUE(process_count_value, unless_unattributed(row, row->thread->process_count))
SINGLE_VALUE(runs_value, row->thread->runs)
SINGLE_VALUE(life_value, row->thread->program && row->thread->program->figures[row->span].ended > 0
                             ? row->thread->program->figures[row->span].life_ns /
                                   row->thread->program->figures[row->span].ended
                             : NAN)
SINGLE_VALUE(cpu_number_value, row->cpu->cpu)
SINGLE_VALUE(time_value, counts_of(row)[snapshot_find_clock(row->snapshot)])
SINGLE_VALUE(busy_value, percent_of_span(row, time_value(row, 0), row->snapshot->seconds))
SINGLE_VALUE(self_value, row->symbol->self_percent)
SINGLE_VALUE(total_value, row->symbol->total_percent)
/* A mean over runs may well be less than one sample. */
SINGLE_VALUE(samples_value, row->snapshot->runs ? row->symbol->samples : rint(row->symbol->samples))

static double wait_share_value(const struct row *row, size_t index)
{
    return percent_of_span(row, row->thread->values[index], row->snapshot->off_cpu_seconds);
}

static double event_value(const struct row *row, size_t index)
{
    const double count = counts_of(row)[index];
    return row->span == SPAN_TOTAL ? count
                                   : snapshot_rate(&row->snapshot->events[index], count, row->span);
}

static double metric_value(const struct row *row, size_t index)
{
    return snapshot_evaluate(row->snapshot, index, counts_of(row), row->span);
}

static double share_value(const struct row *row, size_t index)
{
    return row->symbol->shares[index];
}

static double function_metric_value(const struct row *row, size_t index)
{
    return row->symbol->metrics[index];
}

/* A lower bound ends in a plus sign. */
static struct figure or_more(struct figure figure, double value, bool lower_bound)
{
    const size_t length = strlen(figure.text);
    if (lower_bound && !isnan(value) && length + 1 < sizeof(figure.text))
        memcpy(figure.text + length, "+", 2);
    return figure;
}

#define FORMAT(name, expression)                                                                   \
    static struct figure name(const struct row *row, size_t index, double value)                   \
    {                                                                                              \
        (void)row;                                                                                 \
        (void)index;                                                                               \
        return (expression);                                                                       \
    }

FORMAT(as_id, format_id(value))
FORMAT(as_percent, format_percent(value))
FORMAT(as_count, format_count(value))
FORMAT(as_time, format_time(value))
FORMAT(as_runs, or_more(format_id(value), value, row->snapshot->runs_incomplete[row->span]))
FORMAT(as_busy, or_more(format_percent(value), value, row->thread && row->thread->partial))
FORMAT(as_cpu_time, or_more(format_time(value), value, row->thread && row->thread->partial))
FORMAT(as_event, format_amount(value, row->snapshot->events[index].unit))
FORMAT(as_metric, format_metric(value, row->snapshot->metrics[index].unit))
FORMAT(as_function_metric, format_metric(value, row->snapshot->function_metrics[index].unit))

static const char *name_text(const struct row *row, struct figure *figure)
{
    (void)figure;
    return *row->thread->label ? row->thread->label : row->thread->name;
}

static const char *state_text(const struct row *row, struct figure *figure)
{
    *figure = (struct figure){{(char)(row->thread->exited ? 'X' : row->thread->state)}};
    return figure->text;
}

static const char *symbol_text(const struct row *row, struct figure *figure)
{
    (void)figure;
    return function_label(row->snapshot, row->symbol->function);
}

static const char *module_text(const struct row *row, struct figure *figure)
{
    (void)figure;
    return row->symbol->function ? row->symbol->module->name : row->symbol->module->path;
}

#define FIGURE(value_function, format_function)                                                    \
    .value = (value_function), .format = (format_function)

static const struct column_source sources[] = {
    {"pid", "PID", "The process.", PROCESSES, COLUMN_ID, 7, 0, FIGURE(pid_value, as_id)},
    {"pid", "PID", "The thread's process.", THREADS, COLUMN_ID, 7, 5, .applies = has_processes,
     FIGURE(pid_value, as_id)},
    {"tid", "TID", "The thread.", THREADS, COLUMN_ID, 7, 1, FIGURE(tid_value, as_id)},
    {"core", "CPU", "The CPU's number.", CPUS, COLUMN_ID, 4, 0, FIGURE(cpu_number_value, as_id)},
    {"name", "THREAD", "The thread's name.", THREADS, COLUMN_TEXT, 15, 0, .text = name_text,
     .subject = SUBJECT_NAME},
    {"name", "PROCESS", "The main thread's name.", PROCESSES, COLUMN_TEXT, 15, 0, .text = name_text,
     .subject = SUBJECT_NAME},
    {"name", "PROGRAM", "The name that its processes share.", PROGRAMS, COLUMN_TEXT, 15, 0,
     .text = name_text, .subject = SUBJECT_NAME},
    {"runs", "RUNS", "The runs that began, however short; + marks a lower bound.", PROGRAMS,
     COLUMN_NUMBER, 6, 0, .applies = has_runs, FIGURE(runs_value, as_runs)},
    {"life", "EACH", "The mean time from start to exit of the runs that ended.", PROGRAMS,
     COLUMN_NUMBER, 6, 2, .applies = has_runs, FIGURE(life_value, as_time)},
    {"processes", "PROCS", "The processes that have rows. Counts cover only these.", PROGRAMS,
     COLUMN_NUMBER, 5, 1, FIGURE(process_count_value, as_id)},
    {"threads", "THR", "The threads that have rows.", PROCESSES | PROGRAMS, COLUMN_NUMBER, 4, 4,
     FIGURE(thread_count_value, as_id)},
    {"state", "S", "R running, S sleeping, D waiting for a device, T stopped, X exited.", TASKS,
     COLUMN_TEXT, 1, 2, .text = state_text, .subject = SUBJECT_STATE},
    {"cpu", "CPU%", "Time on a CPU; 100% is one CPU all the time.", COUNTED, COLUMN_SHARE, 6, 0,
     .applies = has_clock, FIGURE(busy_value, as_busy)},
    {"time", "TIME", "Time on a CPU.", COUNTED, COLUMN_NUMBER, 6, 1, .applies = has_total_time,
     FIGURE(time_value, as_cpu_time)},
    {"runqueue", "QUEUED", "Time spent ready to run, waiting for a CPU.", TASKS, COLUMN_NUMBER, 6,
     1, .applies = has_off_cpu, FIGURE(wait_share_value, as_percent), .index = THREAD_RUNQUEUE_NS},
    {"blocked", "BLOCKED", "Time spent waiting for a lock, a device, input or a timer.", TASKS,
     COLUMN_NUMBER, 6, 1, .applies = has_off_cpu, FIGURE(wait_share_value, as_percent),
     .index = THREAD_BLOCKED_NS},
    {.tables = COUNTED,
     .width = 6,
     .priority = 2,
     .family = FAMILY_METRICS,
     FIGURE(metric_value, as_metric)},
    {.help = "The event's count: per second over an interval, and summed over the total.",
     .tables = COUNTED,
     .width = 6,
     .priority = 3,
     .family = FAMILY_EVENTS,
     FIGURE(event_value, as_event)},

    {"self", "SELF", "The share of the sampled event in the code itself.", SAMPLED, COLUMN_SHARE, 6,
     0, FIGURE(self_value, as_percent)},
    {"total", "TOTAL", "The share in the code and in all that it calls.", SAMPLED, COLUMN_NUMBER, 6,
     1, .applies = has_call_graphs, FIGURE(total_value, as_percent)},
    {"samples", "SAMPLES", "The samples behind its own share: the fewer, the rougher.", SAMPLED,
     COLUMN_NUMBER, 5, 5, FIGURE(samples_value, as_count)},
    {.help = "The share of this event in the code itself.",
     .tables = SAMPLED,
     .width = 6,
     .priority = 3,
     .family = FAMILY_SAMPLED_EVENTS,
     FIGURE(share_value, as_percent)},
    {.tables = SAMPLED,
     .width = 6,
     .priority = 2,
     .family = FAMILY_FUNCTION_METRICS,
     FIGURE(function_metric_value, as_function_metric)},
    {"symbol", "FUNCTION", "The function; one without a name is module+offset.", SYMBOLS,
     COLUMN_SYMBOL, 24, 0, .text = symbol_text},
    {"module", "MODULE", "The program or library that holds the function.", SYMBOLS, COLUMN_TEXT,
     12, 2, .text = module_text, .subject = SUBJECT_MODULE},
    {"module", "MODULE", "The program or library.", MODULES, COLUMN_TEXT, 24, 0,
     .text = module_text, .subject = SUBJECT_MODULE},
};

const struct column_source *column_sources(size_t *count)
{
    *count = COUNT_OF(sources);
    return sources;
}
