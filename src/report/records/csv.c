/* --format csv: RFC 4180, one figure to a row. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text/text.h"
#include "model/query/flat_profile.h"
#include "report/formats.h"

struct sheet {
    struct buffer *out;
    const struct snapshot *snapshot;
    enum span span;
    struct buffer lead; /* the fields before `measure` */
    size_t run_size;    /* the part of `lead` before `scope` */
};

/* Whose figures follow. NAN and NULL leave a field empty. */
struct subject {
    const char *scope;
    double pid;
    double tid;
    double cpu;
    const char *name;
    const char *module;
};

static void add_field(struct buffer *out, const char *text)
{
    text = text ? text : "";
    const bool quoted = strpbrk(text, ",\"\n") != NULL;
    const char first = text[strspn(text, " \n")];
    buffer_add_text(out, quoted ? "\"" : "");
    /* Tabs and returns start formulas too, although they are replaced below. */
    buffer_add_text(out, first && strchr("=+-@\t\r", first) ? "'" : "");
    while (*text) {
        const uint32_t character = text_next(&text);
        text_add_character(out,
                           character == '\n' || text_is_printable(character) ? character : '?');
        buffer_add_text(out, character == '"' ? "\"" : "");
    }
    buffer_add_text(out, quoted ? "\"," : ",");
}

static void add_number(struct buffer *out, void (*add)(struct buffer *, double), double value)
{
    add(out, value);
    buffer_add_text(out, ",");
}

static struct sheet open_sheet(struct buffer *out, const char *type,
                               const struct snapshot *snapshot, enum span span,
                               const struct report_options *options)
{
    struct sheet sheet = {.out = out, .snapshot = snapshot, .span = span};
    add_field(&sheet.lead, type);
    add_field(&sheet.lead, report_time(snapshot->unix_ns).text);
    add_number(&sheet.lead, report_add_real, snapshot->elapsed_s);
    add_field(&sheet.lead, report_tag(snapshot, options));
    sheet.run_size = sheet.lead.size;
    return sheet;
}

static void set_subject(struct sheet *sheet, struct subject subject)
{
    buffer_truncate(&sheet->lead, sheet->run_size);
    add_field(&sheet->lead, subject.scope);
    add_number(&sheet->lead, report_add_count, subject.pid);
    add_number(&sheet->lead, report_add_count, subject.tid);
    add_number(&sheet->lead, report_add_count, subject.cpu);
    add_field(&sheet->lead, subject.name);
    add_field(&sheet->lead, subject.module);
}

struct measure {
    const char *name;
    void (*add)(struct buffer *out, double value);
    double value;
    const char *unit;
    double coverage;
    const char *status; /* NULL: ok if there is a value, else not counted */
};

static void add_row(const struct sheet *sheet, struct measure measure)
{
    buffer_add(sheet->out, sheet->lead.bytes, sheet->lead.size);
    add_field(sheet->out, measure.name);
    add_number(sheet->out, measure.add, measure.value);
    add_field(sheet->out, measure.unit);
    add_number(sheet->out, report_add_real, measure.coverage);
    const char *plain = status_name(isnan(measure.value) ? STATUS_NOT_COUNTED : STATUS_OK);
    buffer_add_text(sheet->out, measure.status ? measure.status : plain);
    buffer_add_text(sheet->out, "\r\n");
}

static void add_count(const struct sheet *sheet, const char *name, double count, const char *unit)
{
    add_row(sheet, (struct measure){name, report_add_count, count, unit, NAN, NULL});
}

static const char *metric_unit_name(enum metric_unit unit)
{
    return unit == METRIC_PERCENT ? "%" : unit == METRIC_PER_SECOND ? "/s" : "";
}

static void add_metric(const struct sheet *sheet, const char *name, double value,
                       enum metric_unit unit, const char *status)
{
    add_row(sheet,
            (struct measure){name, report_add_real, value, metric_unit_name(unit), NAN, status});
}

/* A metric without a value has the status of the input that it lacks. */
static const char *lacking_status(const struct sheet *sheet, size_t metric)
{
    const struct snapshot *snapshot = sheet->snapshot;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const enum measure_status status = snapshot->events[i].figures[sheet->span].status;
        if (status > STATUS_PARTIAL && snapshot_metric_uses(snapshot, metric, i))
            return status_name(status);
    }
    return snapshot->metrics[metric].measurable ? NULL : status_name(STATUS_NOT_SUPPORTED);
}

static void add_totals(struct sheet *sheet)
{
    const struct snapshot *snapshot = sheet->snapshot;
    const double pid = snapshot->pid_count == 1 ? (double)snapshot->pids[0] : NAN;
    set_subject(sheet, (struct subject){"total", pid, NAN, NAN, snapshot->command, NULL});
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct snapshot_event *event = &snapshot->events[i];
        const struct event_figures *figures = &event->figures[sheet->span];
        if (!snapshot_lists_event(event, sheet->span))
            continue;
        add_row(sheet,
                (struct measure){event->name, report_add_count, figures->count, event->unit.name,
                                 figures->coverage, status_name(figures->status)});
        if (snapshot->runs) {
            char *name = xasprintf("stddev.%s", event->name);
            add_count(sheet, name, event->stddev, event->unit.name);
            free(name);
        }
    }
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &snapshot->metrics[i];
        const double value = metric->value[sheet->span];
        const char *partial = metric->partial[sheet->span] ? status_name(STATUS_PARTIAL) : NULL;
        add_metric(sheet, metric->name, value, metric->unit,
                   isnan(value) ? lacking_status(sheet, i) : partial);
    }
}

static void add_counts(const struct sheet *sheet, const double *counts,
                       bool (*listed)(const struct snapshot_event *event, enum span span))
{
    for (size_t i = 0; i < sheet->snapshot->event_count; i++) {
        const struct snapshot_event *event = &sheet->snapshot->events[i];
        const enum measure_status status = event->figures[sheet->span].status;
        const double count =
            event->fractional || sheet->snapshot->runs ? counts[i] : rint(counts[i]);
        if (listed(event, sheet->span))
            add_row(sheet,
                    (struct measure){event->name, report_add_count, count, event->unit.name, NAN,
                                     isnan(count) && status > STATUS_PARTIAL ? status_name(status)
                                                                             : NULL});
    }
}

static void add_counts_and_metrics(const struct sheet *sheet, const double *counts)
{
    const struct snapshot *snapshot = sheet->snapshot;
    add_counts(sheet, counts, snapshot_lists_event);
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const double value = snapshot_evaluate(snapshot, i, counts, sheet->span);
        add_metric(sheet, snapshot->metrics[i].name, value, snapshot->metrics[i].unit,
                   isnan(value) ? lacking_status(sheet, i) : NULL);
    }
}

static void add_threads_and_cpus(struct sheet *sheet)
{
    const struct snapshot *snapshot = sheet->snapshot;
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const struct snapshot_thread *thread = &snapshot->threads[i];
        if (!thread->in_interval && sheet->span == SPAN_INTERVAL)
            continue;
        set_subject(sheet,
                    (struct subject){"thread", thread->pid, thread->tid, NAN, thread->name, NULL});
        add_counts_and_metrics(sheet, thread->counts[sheet->span]);
        if (snapshot->off_cpu) {
            add_count(sheet, "off_cpu_ns", thread->values[THREAD_BLOCKED_NS][sheet->span], "ns");
            add_count(sheet, "runqueue_ns", thread->values[THREAD_RUNQUEUE_NS][sheet->span], "ns");
        }
    }
    set_subject(sheet, (struct subject){"unattributed", NAN, NAN, NAN, NULL, NULL});
    add_counts(sheet, snapshot->unattributed[sheet->span], snapshot_lists_event);
    for (size_t i = 0; i < snapshot->cpu_count; i++) {
        set_subject(sheet, (struct subject){"cpu", NAN, NAN, snapshot->cpus[i].cpu, NULL, NULL});
        add_counts_and_metrics(sheet, snapshot->cpus[i].counts[sheet->span]);
    }
}

static void add_symbols(struct sheet *sheet, const struct report_options *options)
{
    const struct snapshot *snapshot = sheet->snapshot;
    const struct query query = report_query(sheet->span, SOURCE_CPU);
    struct symbol_table table = flat_profile_by_function(snapshot, &query);
    for (size_t i = 0; i < report_top(table.count, options); i++) {
        const struct symbol_row *row = &table.rows[i];
        set_subject(sheet, (struct subject){"symbol", NAN, NAN, NAN, row->function->name,
                                            row->module->path});
        add_metric(sheet, "self_percent", row->self_percent, METRIC_PERCENT, NULL);
        if (!isnan(row->total_percent))
            add_metric(sheet, "total_percent", row->total_percent, METRIC_PERCENT, NULL);
        add_count(sheet, "samples", row->samples, "");
        add_counts(sheet, row->counts, report_lists_sampled);
        for (size_t metric = 0; metric < snapshot->function_metric_count; metric++)
            add_metric(sheet, snapshot->function_metrics[metric].name, row->metrics[metric],
                       snapshot->function_metrics[metric].unit, NULL);
    }
    symbol_table_free(&table);
}

void csv_write_header(struct buffer *out, const struct report_options *options)
{
    if (options->header)
        buffer_add_text(out, "type,time,elapsed_s,tag,scope,pid,tid,cpu,name,module,"
                             "measure,value,unit,coverage,status\r\n");
}

void csv_write_span(struct buffer *out, const struct snapshot *snapshot, enum span span,
                    const struct report_options *options)
{
    struct sheet sheet =
        open_sheet(out, span == SPAN_TOTAL ? "summary" : "interval", snapshot, span, options);
    add_totals(&sheet);
    add_threads_and_cpus(&sheet);
    add_symbols(&sheet, options);
    buffer_free(&sheet.lead);
}

static void add_change(const struct sheet *sheet, const char *measure, const struct diff_row *row,
                       bool rate)
{
    char *unit =
        xasprintf("%s%s", *row->unit.name ? row->unit.name : metric_unit_name(row->metric_unit),
                  rate ? "/s" : "");
    const double significant = diff_row_has_both(row) ? (double)row->significant : NAN;
    const struct measure parts[] = {
        {"old", report_add_count, row->before, unit, NAN, NULL},
        {"new", report_add_count, row->after, unit, NAN, NULL},
        {"change_percent", report_add_real, row->change_percent, "%", NAN, NULL},
        {"significant", report_add_count, significant, "", NAN, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct measure part = parts[i];
        char *name = xasprintf("%s.%s", part.name, measure);
        part.name = name;
        part.status = row->partial ? status_name(STATUS_PARTIAL) : NULL;
        add_row(sheet, part);
        free(name);
    }
    free(unit);
}

void csv_write_diff(struct buffer *out, const struct diff *diff,
                    const struct report_options *options)
{
    struct sheet sheet = open_sheet(out, "diff", diff->after, SPAN_TOTAL, options);
    set_subject(&sheet, (struct subject){"total", NAN, NAN, NAN, diff->after->command, NULL});
    for (size_t i = 0; i < diff->times.count; i++)
        add_change(&sheet, diff->times.rows[i].name, &diff->times.rows[i], i && diff->per_second);
    for (size_t i = 0; i < diff->events.count; i++)
        add_change(&sheet, diff->events.rows[i].name, &diff->events.rows[i], diff->per_second);
    for (size_t i = 0; i < diff->metrics.count; i++)
        add_change(&sheet, diff->metrics.rows[i].name, &diff->metrics.rows[i], false);
    for (size_t i = 0; i < report_top(diff->symbols.count, options); i++) {
        const struct diff_row *row = &diff->symbols.rows[i];
        set_subject(&sheet, (struct subject){"symbol", NAN, NAN, NAN, row->name, row->module});
        add_change(&sheet, diff->after->leading->name, row, diff->per_second);
    }
    buffer_free(&sheet.lead);
}
