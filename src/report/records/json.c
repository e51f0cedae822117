/* --format json. docs/report.schema.json describes every field. */
#include <math.h>

#include "model/diagnose/diagnosis.h"
#include "model/diagnose/waits.h"
#include "model/query/data.h"
#include "model/query/flat_profile.h"
#include "report/formats.h"
#include "report/records/json_writer.h"

enum {
    SCHEMA_VERSION = 1
};

struct report {
    struct buffer *out;
    const struct snapshot *snapshot;
    enum span span;
    const struct report_options *options;
};

static void put_exit_code(struct buffer *out, const struct snapshot *snapshot)
{
    json_put_count(out, "exit_code", snapshot->exit_code < 0 ? NAN : (double)snapshot->exit_code);
}

static void put_target(const struct report *report)
{
    struct buffer *out = report->out;
    const struct snapshot *snapshot = report->snapshot;
    json_open(out, "target", '{');
    json_open(out, "pids", '[');
    for (size_t i = 0; i < snapshot->pid_count; i++)
        json_put_count(out, NULL, snapshot->pids[i]);
    json_close(out, ']');
    json_put_text(out, "command", snapshot->command);
    put_exit_code(out, snapshot);
    json_put_count(out, "threads_total", snapshot->threads_total[report->span]);
    json_put_count(out, "threads_covered", snapshot->threads_covered[report->span]);
    json_close(out, '}');
}

static void put_event(const struct report *report, const struct snapshot_event *event)
{
    struct buffer *out = report->out;
    const struct event_figures *figures = &event->figures[report->span];
    json_open(out, NULL, '{');
    json_put_text(out, "name", event->name);
    json_put_text(out, "canonical", event->canonical);
    json_put_optional(out, "unit", event->unit.name);
    json_put_text(out, "status", status_name(figures->status));
    json_put_count(out, "count", figures->count);
    json_put_count(out, "raw", figures->raw);
    json_put_count(out, "enabled_ns", figures->enabled_ns);
    json_put_count(out, "running_ns", figures->running_ns);
    json_put_real(out, "coverage", figures->coverage);
    json_put_flag(out, "user_only", event->user_only);
    json_put_flag(out, "low_coverage", figures->low_coverage);
    json_put_optional(out, "reason", snapshot_event_flaw(report->snapshot, event, report->span));
    if (report->snapshot->runs)
        json_put_real(out, "stddev", event->stddev);
    json_close(out, '}');
}

static void put_totals(const struct report *report)
{
    struct buffer *out = report->out;
    const struct snapshot *snapshot = report->snapshot;
    json_open(out, "events", '[');
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (snapshot_lists_event(&snapshot->events[i], report->span))
            put_event(report, &snapshot->events[i]);
    json_close(out, ']');
    json_open(out, "metrics", '{');
    for (size_t i = 0; i < snapshot->metric_count; i++)
        json_put_real(out, snapshot->metrics[i].name, snapshot->metrics[i].value[report->span]);
    json_close(out, '}');
}

static void put_counts(const struct report *report, const double *counts,
                       bool (*listed)(const struct snapshot_event *event, enum span span))
{
    const struct snapshot *snapshot = report->snapshot;
    json_open(report->out, "counts", '{');
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct snapshot_event *event = &snapshot->events[i];
        const bool whole = !event->fractional && !snapshot->runs;
        if (listed(event, report->span))
            json_put_count(report->out, event->name, whole ? rint(counts[i]) : counts[i]);
    }
    json_close(report->out, '}');
}

static void put_counts_and_metrics(const struct report *report, const double *counts)
{
    const struct snapshot *snapshot = report->snapshot;
    put_counts(report, counts, snapshot_lists_event);
    json_open(report->out, "metrics", '{');
    for (size_t i = 0; i < snapshot->metric_count; i++)
        json_put_real(report->out, snapshot->metrics[i].name,
                      snapshot_evaluate(snapshot, i, counts, report->span));
    json_close(report->out, '}');
}

static void put_threads(const struct report *report)
{
    struct buffer *out = report->out;
    const struct snapshot *snapshot = report->snapshot;
    json_open(out, "threads", '[');
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct snapshot_thread *thread = &snapshot->threads[i];
        if (!thread->in_interval && report->span == SPAN_INTERVAL)
            continue;
        json_open(out, NULL, '{');
        json_put_count(out, "pid", thread->pid);
        json_put_count(out, "tid", thread->tid);
        json_put_text(out, "name", thread->name);
        json_put_flag(out, "exited", thread->exited);
        const char state[] = {thread->state, '\0'};
        json_put_text(out, "state", thread->exited || thread->state == '?' ? NULL : state);
        put_counts_and_metrics(report, thread->counts[report->span]);
        if (snapshot->off_cpu) {
            json_put_count(out, "off_cpu_ns", thread->values[THREAD_BLOCKED_NS][report->span]);
            json_put_count(out, "runqueue_ns", thread->values[THREAD_RUNQUEUE_NS][report->span]);
        }
        json_close(out, '}');
    }
    json_close(out, ']');
    json_open(out, "unattributed", '{');
    put_counts(report, snapshot->unattributed[report->span], snapshot_lists_event);
    json_close(out, '}');
}

static void put_cpus(const struct report *report)
{
    json_open(report->out, "cpus", '[');
    for (size_t i = 0; i < report->snapshot->cpu_count; i++) {
        json_open(report->out, NULL, '{');
        json_put_count(report->out, "cpu", report->snapshot->cpus[i].cpu);
        put_counts_and_metrics(report, report->snapshot->cpus[i].counts[report->span]);
        json_close(report->out, '}');
    }
    json_close(report->out, ']');
}

static void put_sampling(const struct report *report)
{
    struct buffer *out = report->out;
    const struct snapshot *snapshot = report->snapshot;
    const struct sampling_figures *figures = &snapshot->sampling[report->span];
    json_open(out, "sampling", '{');
    json_put_text(out, "event", snapshot->leading ? snapshot->leading->name : NULL);
    json_put_count(out, "samples", (double)figures->samples);
    json_put_count(out, "lost", (double)figures->lost);
    json_put_count(out, "dropped", (double)figures->dropped);
    json_put_count(out, "throttled", (double)figures->throttled);
    json_put_flag(out, "user_only", snapshot->samples_user_only);
    json_close(out, '}');
}

static void put_symbols(const struct report *report)
{
    struct buffer *out = report->out;
    const struct snapshot *snapshot = report->snapshot;
    const struct query query = report_query(report->span, SOURCE_CPU);
    struct symbol_table table = flat_profile_by_function(snapshot, &query);
    json_open(out, "symbols", '[');
    for (size_t i = 0; i < report_top(table.count, report->options); i++) {
        const struct symbol_row *row = &table.rows[i];
        json_open(out, NULL, '{');
        json_put_text(out, "name", row->function->name);
        json_put_text(out, "module", row->module->path);
        json_put_flag(out, "kernel", row->module->kernel);
        json_put_count(out, "samples", row->samples);
        json_put_real(out, "self_percent", row->self_percent);
        json_put_real(out, "total_percent", row->total_percent);
        put_counts(report, row->counts, report_lists_sampled);
        json_open(out, "metrics", '{');
        for (size_t metric = 0; metric < snapshot->function_metric_count; metric++)
            json_put_real(out, snapshot->function_metrics[metric].name, row->metrics[metric]);
        json_close(out, '}');
        json_close(out, '}');
    }
    json_close(out, ']');
    symbol_table_free(&table);
}

static void put_waits(const struct report *report)
{
    struct buffer *out = report->out;
    const struct query query = report_query(report->span, SOURCE_WAITS);
    struct stack_table table = waits_by_stack(report->snapshot, &query);
    json_open(out, "waits", '[');
    for (size_t i = 0; i < report_top(table.count, report->options); i++) {
        const struct function *frames[STACK_MAX_DEPTH];
        const size_t depth = stack_frames(report->snapshot, table.rows[i].stack, frames);
        json_open(out, NULL, '{');
        json_open(out, "stack", '[');
        for (size_t frame = 0; frame < depth; frame++)
            json_put_text(out, NULL, frames[frame]->name);
        json_close(out, ']');
        json_put_text(out, "reason", wait_reason_name(table.rows[i].reason));
        json_put_count(out, "ns", rint(table.rows[i].weight));
        json_put_count(out, "count", table.rows[i].samples);
        json_put_flag(out, "estimated", report->snapshot->waits_estimated);
        json_put_flag(out, "idle", table.rows[i].rank == WAIT_IDLE);
        json_close(out, '}');
    }
    json_close(out, ']');
    stack_table_free(&table);
}

static void put_data(const struct report *report)
{
    struct buffer *out = report->out;
    const struct query query = report_query(report->span, SOURCE_CPU);
    struct data_table table = data_of(report->snapshot, &query, DATA_BY_OBJECT, 0);
    json_open(out, "data", '[');
    for (size_t i = 0; i < report_top(table.count, report->options); i++) {
        const struct data_row *row = &table.rows[i];
        json_open(out, NULL, '{');
        json_put_text(out, "name", row->name);
        json_put_text(out, "kind", data_kind_name(row->kind));
        json_put_optional(out, "module", row->module);
        json_put_count(out, "samples", row->samples);
        json_put_real(out, "percent", row->percent);
        json_open(out, "functions", '[');
        for (size_t user = 0; user < row->user_count; user++) {
            json_open(out, NULL, '{');
            json_put_text(out, "name", row->users[user].function->name);
            json_put_real(out, "percent", row->users[user].percent);
            json_close(out, '}');
        }
        json_close(out, ']');
        json_close(out, '}');
    }
    json_close(out, ']');
    data_table_free(&table);
}

static void put_reading(const struct report *report, const char *key,
                        const struct diagnosis *reading)
{
    if (reading->kind == DIAGNOSIS_NONE) {
        json_put_text(report->out, key, NULL);
        return;
    }
    const ptrdiff_t thread = snapshot_find_thread(report->snapshot, reading->thread);
    json_open(report->out, key, '{');
    json_put_text(report->out, "kind", diagnosis_kind_name(reading->kind));
    json_put_count(report->out, "tid",
                   thread < 0 ? NAN : (double)report->snapshot->threads[thread].tid);
    json_put_text(report->out, "text", reading->text);
    json_close(report->out, '}');
}

static void put_readings(const struct report *report)
{
    const enum window window = report_query(report->span, SOURCE_CPU).window;
    const struct diagnosis target = diagnosis_of_target(report->snapshot, window);
    put_reading(report, "reading", &target);
    struct diagnosis readings[DIAGNOSIS_MAX_THREADS];
    const size_t count = diagnosis_of_threads(report->snapshot, window, readings);
    json_open(report->out, "thread_readings", '[');
    for (size_t i = 0; i < count; i++)
        put_reading(report, NULL, &readings[i]);
    json_close(report->out, ']');
}

static void open_object(struct buffer *out, const char *type)
{
    json_open(out, NULL, '{');
    json_put_count(out, "schema", SCHEMA_VERSION);
    json_put_text(out, "type", type);
}

void json_write_span(struct buffer *out, const struct snapshot *snapshot, enum span span,
                     const struct report_options *options)
{
    const struct report report = {out, snapshot, span, options};
    open_object(out, span == SPAN_TOTAL ? "summary" : "interval");
    json_put_text(out, "time", report_time(snapshot->unix_ns).text);
    json_put_real(out, "elapsed_s", snapshot->elapsed_s);
    json_put_real(out, "interval_s", snapshot->seconds[span]);
    json_put_optional(out, "tag", report_tag(snapshot, options));
    if (snapshot->runs)
        json_put_count(out, "runs", snapshot->runs);
    put_target(&report);
    put_totals(&report);
    put_threads(&report);
    if (snapshot->scope == SCOPE_CPUS || snapshot->cpu_count)
        put_cpus(&report);
    put_sampling(&report);
    put_symbols(&report);
    if (snapshot->off_cpu)
        put_waits(&report);
    if (snapshot->data_event)
        put_data(&report);
    put_readings(&report);
    json_open(out, "notices", '[');
    for (size_t i = 0; i < snapshot->notice_count; i++)
        json_put_text(out, NULL, snapshot->notices[i].text);
    buffer_add_text(out, "]}\n");
}

static void put_changes(struct buffer *out, const char *key, const struct diff_row *rows,
                        size_t count, void (*put)(struct buffer *, const char *, double))
{
    json_open(out, key, '[');
    for (const struct diff_row *row = rows; count--; row++) {
        json_open(out, NULL, '{');
        json_put_text(out, "name", row->name);
        if (row->module)
            json_put_text(out, "module", row->module);
        if (row->reason)
            json_put_text(out, "reason", row->reason);
        put(out, "old", row->before);
        put(out, "new", row->after);
        json_put_real(out, "change_percent", row->change_percent);
        json_put_flag(out, "significant", row->significant);
        json_put_flag(out, "comparable", !row->partial && diff_row_has_both(row));
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void put_side(struct buffer *out, const char *key, const struct snapshot *summary)
{
    json_open(out, key, '{');
    json_put_text(out, "command", summary->command);
    json_put_optional(out, "tag", summary->tag);
    put_exit_code(out, summary);
    json_put_count(out, "runs", summary->runs ? summary->runs : 1);
    json_close(out, '}');
}

void json_write_diff(struct buffer *out, const struct diff *diff,
                     const struct report_options *options)
{
    open_object(out, "diff");
    put_side(out, "old", diff->before);
    put_side(out, "new", diff->after);
    json_put_flag(out, "per_second", diff->per_second);
    put_changes(out, "times", diff->times.rows, diff->times.count, json_put_count);
    put_changes(out, "events", diff->events.rows, diff->events.count, json_put_count);
    put_changes(out, "metrics", diff->metrics.rows, diff->metrics.count, json_put_real);
    put_changes(out, "symbols", diff->symbols.rows, report_top(diff->symbols.count, options),
                json_put_count);
    if (diff->before->off_cpu && diff->after->off_cpu)
        put_changes(out, "waits", diff->waits.rows, report_top(diff->waits.count, options),
                    json_put_count);
    json_open(out, "notices", '[');
    vec_each (warning, &diff->warnings)
        json_put_text(out, NULL, *warning);
    buffer_add_text(out, "]}\n");
}
