#include "report/text/text_report.h"

#include <math.h>
#include <string.h>

#include "model/classify/known_metric.h"
#include "report/text/text_layout.h"
#include "report/text/text_memory.h"
#include "report/text/text_readings.h"
#include "report/text/text_samples.h"
#include "report/text/text_syscalls.h"
#include "report/text/text_tasks.h"

enum {
    BAR_WIDTH = 60,
    MAX_PIDS_SHOWN = 4,
};

#define ESTIMATE_BELOW 0.9995 /* a coverage that does not print as 100.0% */

static void write_title(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    struct buffer line = {0};
    fit_text(&line, snapshot->command, TEXT_NAME_WIDTH, true);
    for (size_t i = 0; i < snapshot->pid_count && i <= MAX_PIDS_SHOWN; i++) {
        buffer_add_text(&line, i ? ", " : " (pid ");
        if (i < MAX_PIDS_SHOWN)
            buffer_printf(&line, "%d", snapshot->pids[i]);
        else
            buffer_add_text(&line, "...");
    }
    buffer_printf(&line, "%s, %.3f s", snapshot->pid_count ? ")" : "",
                  snapshot->seconds[report->span]);
    if (snapshot->runs > 1)
        buffer_printf(&line, " +- %.3f, mean of %u runs", snapshot->seconds_stddev, snapshot->runs);
    if (report->span == SPAN_INTERVAL && snapshot->paused)
        buffer_add_text(&line, ", paused");
    if (report->span == SPAN_TOTAL && snapshot->exit_code >= 0)
        buffer_printf(&line, ", exit status %d", snapshot->exit_code);
    else if (report->span == SPAN_TOTAL && snapshot->target_gone)
        buffer_add_text(&line, ", exited");
    const char *tag = report_tag(report);
    buffer_printf(&line, ", %s%s%s", report_time(snapshot->unix_ns).text, *tag ? ", tag " : "",
                  tag);
    if (report->span == SPAN_TOTAL)
        text_line(report, LINE_TITLE, "Summary: %s", line.bytes);
    else
        text_line(report, LINE_TITLE, "Interval %llu: %s", (unsigned long long)snapshot->sequence,
                  line.bytes);
    buffer_free(&line);
}

static void write_overhead(const struct report *report)
{
    const struct overhead_figures *overhead = &report->snapshot->overhead[report->span];
    struct buffer thinned = {0};
    if (overhead->duty < 1)
        buffer_printf(&thinned, ", with samplers on %s of the time",
                      format_percent(100 * overhead->duty).text);
    if (!isnan(overhead->percent))
        text_line(report, LINE_FAINT, "Overhead: measuring slowed the target by about %s%s",
                  format_percent(overhead->percent).text, buffer_text(&thinned));
    buffer_free(&thinned);
}

static void add_remark(struct buffer *remarks, bool applies, const char *text)
{
    if (applies)
        buffer_printf(remarks, "%s%s", remarks->size ? ", " : "", text);
}

static void add_spread(struct grid *grid, double stddev, double mean)
{
    char *text = xasprintf("+- %s", format_percent(mean != 0 ? 100 * stddev / fabs(mean) : 0).text);
    grid_add(grid, isnan(stddev) ? "" : text);
    free(text);
}

static void add_margin(struct grid *grid, double margin, struct figure figure)
{
    struct buffer text = {0};
    if (margin > 0)
        buffer_printf(&text, "+- %s", figure.text);
    grid_add_built(grid, &text);
}

static void add_event(const struct report *report, struct grid *grid,
                      const struct snapshot_event *event)
{
    const struct event_figures *figures = &event->figures[report->span];
    const double rate = snapshot_rate(event, figures->count, report->span);
    const bool estimate = figures->coverage < ESTIMATE_BELOW;
    const bool clock = event->unit.kind == UNIT_NS;
    struct buffer text = {0};
    grid_add(grid, event->name);
    buffer_add_text(&text, estimate || event->from_samples ? "~" : "");
    if (clock)
        buffer_printf(&text, "%.2f ms", figures->count / 1e6);
    else if (event->fractional)
        buffer_printf(&text, "%.3f", figures->count);
    else if (figures->count < 1000) /* a mean of runs may have a fraction worth showing */
        buffer_add_text(&text, format_count(figures->count).text);
    else
        buffer_add_text(&text, format_exact(figures->count).text);
    if (*event->unit.name && !clock)
        buffer_printf(&text, " %s", event->unit.name);
    grid_add(grid, buffer_text(&text));
    const double margin = margin_percent(figures->margin, figures->count);
    add_margin(grid, margin, format_relative_margin(margin));
    add_spread(grid, event->stddev, figures->count);
    grid_add(grid, format_amount(rate, event->unit).text);
    grid_add(grid, format_percent(100 * figures->coverage).text);

    buffer_truncate(&text, 0);
    add_remark(&text, event->user_only, "user only");
    add_remark(&text, event->from_samples, "estimate from samples");
    add_remark(&text, estimate && !figures->low_coverage, "estimate");
    add_remark(&text, estimate && isnan(figures->margin), "margin unknown");
    add_remark(&text, figures->low_coverage, "coverage too low to trust");
    add_remark(&text, figures->status == STATUS_PARTIAL, "partial");
    add_remark(&text, event->removed, "removed");
    grid_add_built(grid, &text);
}

struct missing_group {
    const char *reason;
    struct buffer names;
};

struct missing_list {
    VEC(struct missing_group) all;
};

static void add_missing(struct missing_list *missing, const char *name, const char *reason)
{
    size_t at = 0;
    while (at < missing->all.count && strcmp(missing->all.items[at].reason, reason) != 0)
        at++;
    if (at == missing->all.count)
        vec_push(&missing->all, (struct missing_group){.reason = reason});
    add_remark(&missing->all.items[at].names, true, name);
}

static void write_missing(const struct report *report, struct missing_list *missing)
{
    vec_each (group, &missing->all) {
        text_line(report, LINE_WARNING, "unavailable (%s): %s", group->reason,
                  buffer_text(&group->names));
        buffer_free(&group->names);
    }
    vec_free(&missing->all);
}

static void write_events(const struct report *report)
{
    static const char *const headings[] = {"EVENT",      "COUNT",    "MARGIN", "SPREAD",
                                           "PER SECOND", "COVERAGE", ""};
    struct grid grid = grid_start("lrrrrrl", headings);
    struct missing_list missing = {0};
    for (size_t i = 0; i < report->snapshot->event_count; i++) {
        const struct snapshot_event *event = &report->snapshot->events[i];
        if (!snapshot_lists_event(event, report->span))
            continue;
        if (isnan(event->figures[report->span].count))
            add_missing(&missing, event->name,
                        snapshot_event_flaw(report->snapshot, event, report->span));
        else
            add_event(report, &grid, event);
    }
    buffer_add_text(report->out, "\n");
    grid_write(report, &grid);
    write_missing(report, &missing);
}

/* The top-down metrics divide one whole, and so make one stacked bar. */
static void write_topdown(const struct report *report)
{
    static const char fills[] = "#x-=+*";
    struct buffer bar = {0};
    struct buffer legend = {0};
    double sum = 0;
    size_t parts = 0;
    for (size_t i = 0; i < report->snapshot->metric_count && fills[parts]; i++) {
        const struct snapshot_metric *metric = &report->snapshot->metrics[i];
        const double value = metric->value[report->span];
        if (known_metric_of(metric) != METRIC_TOPDOWN || metric->unit != METRIC_PERCENT ||
            isnan(value))
            continue;
        sum += fmax(value, 0);
        while ((double)bar.size < rint(fmin(sum, 100) * BAR_WIDTH / 100))
            buffer_add(&bar, &fills[parts], 1);
        buffer_printf(&legend, "  %c %s", fills[parts++], metric->label);
    }
    if (parts > 1)
        text_line(report, LINE_PLAIN, "[%-*s]%s", BAR_WIDTH, buffer_text(&bar), legend.bytes);
    buffer_free(&bar);
    buffer_free(&legend);
}

static void write_metrics(const struct report *report)
{
    static const char *const headings[] = {"METRIC", "VALUE", "MARGIN", "SPREAD", ""};
    struct grid grid = grid_start("lrrrl", headings);
    struct missing_list missing = {0};
    for (size_t i = 0; i < report->snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &report->snapshot->metrics[i];
        const double value = metric->value[report->span];
        if (isnan(value)) {
            add_missing(&missing, metric->name,
                        metric->measurable ? "too little was counted" : metric->reason);
            continue;
        }
        grid_add(&grid, metric->name);
        grid_add(&grid, format_metric(value, metric->unit).text);
        const double margin = metric->margin[report->span];
        add_margin(&grid, margin, format_margin(margin, metric->unit));
        add_spread(&grid, metric->stddev, value);
        struct buffer remarks = {0};
        add_remark(&remarks, strcasecmp(metric->label, metric->name) != 0, metric->label);
        add_remark(&remarks, metric->user_only, "user only");
        add_remark(&remarks, metric->from_samples, "estimate from samples");
        add_remark(&remarks, metric->low_coverage[report->span], "coverage too low to trust");
        add_remark(&remarks, metric->partial[report->span], "partial");
        grid_add_built(&grid, &remarks);
    }
    buffer_add_text(report->out, report->snapshot->metric_count ? "\n" : "");
    grid_write(report, &grid);
    write_topdown(report);
    write_missing(report, &missing);
}

void text_write_span(const struct report *report)
{
    const struct snapshot *snapshot = report->snapshot;
    write_title(report);
    if (snapshot->seconds[report->span] > 0) {
        text_write_readings(report);
        write_events(report);
        write_metrics(report);
        if (snapshot->cpu_count)
            text_write_cpus(report);
        text_write_threads(report);
        if (snapshot->leading)
            text_write_symbols(report);
        if (snapshot->leading && snapshot->call_graph != CALL_GRAPH_NONE)
            text_write_call_tree(report);
        if (snapshot_has(snapshot, EVIDENCE_WAITS))
            text_write_waits(report);
        if (snapshot_has(snapshot, EVIDENCE_SYSCALLS))
            text_write_syscalls(report);
        if (snapshot_has(snapshot, EVIDENCE_MEMORY))
            text_write_memory(report);
        if (snapshot->data_event)
            text_write_data(report);
        write_overhead(report);
    } else if (report->span == SPAN_TOTAL) {
        text_line(report, LINE_WARNING, "nothing was measured%s",
                  snapshot->paused ? ": measuring was paused throughout" : "");
    }
    buffer_add_text(report->out, report->span == SPAN_INTERVAL ? "\n" : "");
}
