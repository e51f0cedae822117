/* --format text: the report's outline, and its sections about counters. */
#include <math.h>
#include <string.h>

#include "model/diagnose/diagnosis.h"
#include "report/text/text_layout.h"

enum {
    BAR_WIDTH = 60,
    MAX_PIDS_SHOWN = 4,
};

#define ESTIMATE_BELOW 0.9995 /* a coverage that does not print as 100.0% */

static void write_title(const struct page *page)
{
    const struct snapshot *snapshot = page->snapshot;
    struct buffer line = {0};
    fit_text(&line, snapshot->command, PAGE_NAME_WIDTH, true);
    for (size_t i = 0; i < snapshot->pid_count && i <= MAX_PIDS_SHOWN; i++) {
        buffer_add_text(&line, i ? ", " : " (pid ");
        if (i < MAX_PIDS_SHOWN)
            buffer_printf(&line, "%d", snapshot->pids[i]);
        else
            buffer_add_text(&line, "...");
    }
    buffer_printf(&line, "%s, %.3f s", snapshot->pid_count ? ")" : "",
                  snapshot->seconds[page->span]);
    if (snapshot->runs > 1)
        buffer_printf(&line, " +- %.3f, mean of %u runs", snapshot->seconds_stddev, snapshot->runs);
    if (page->span == SPAN_INTERVAL && snapshot->paused)
        buffer_add_text(&line, ", paused");
    if (page->span == SPAN_TOTAL && snapshot->exit_code >= 0)
        buffer_printf(&line, ", exit status %d", snapshot->exit_code);
    else if (page->span == SPAN_TOTAL && snapshot->target_gone)
        buffer_add_text(&line, ", exited");
    const char *tag = report_tag(snapshot, page->options);
    buffer_printf(&line, ", %s%s%s", report_time(snapshot->unix_ns).text, *tag ? ", tag " : "",
                  tag);
    if (page->span == SPAN_TOTAL)
        page_title(page, "Summary: %s", line.bytes);
    else
        page_title(page, "Interval %llu: %s", (unsigned long long)snapshot->sequence, line.bytes);
    buffer_free(&line);
}

static void write_readings(const struct page *page)
{
    const enum window window = report_query(page->span, SOURCE_CPU).window;
    const struct diagnosis target = diagnosis_of_target(page->snapshot, window);
    struct diagnosis threads[DIAGNOSIS_MAX_THREADS];
    const size_t count =
        page->span == SPAN_TOTAL ? diagnosis_of_threads(page->snapshot, window, threads) : 0;
    if (target.kind != DIAGNOSIS_NONE)
        page_heading(page, "Reading: %s", target.text);
    else if (count > 1)
        page_heading(page, "Readings");
    for (size_t i = 0; i < count && count > 1; i++)
        if (threads[i].thread != target.thread)
            page_line(page, PAGE_PLAIN, "  %s", threads[i].text);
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

static void add_event(const struct page *page, struct grid *grid,
                      const struct snapshot_event *event)
{
    const struct event_figures *figures = &event->figures[page->span];
    const double rate = snapshot_rate(event, figures->count, page->span);
    const bool estimate = figures->coverage < ESTIMATE_BELOW;
    const bool clock = event->unit.kind == UNIT_NS;
    struct buffer text = {0};
    grid_add(grid, event->name);
    buffer_add_text(&text, estimate ? "~" : "");
    if (clock)
        buffer_printf(&text, "%.2f ms", figures->count / 1e6);
    else if (event->fractional)
        buffer_printf(&text, "%.3f", figures->count);
    else if (figures->count < 1000) /* a mean may have a fraction */
        buffer_add_text(&text, format_count(figures->count).text);
    else
        buffer_add_text(&text, format_exact(figures->count).text);
    if (*event->unit.name && !clock)
        buffer_printf(&text, " %s", event->unit.name);
    grid_add(grid, buffer_text(&text));
    add_spread(grid, event->stddev, figures->count);
    grid_add(grid, format_amount(rate, event->unit).text);
    grid_add(grid, format_percent(100 * figures->coverage).text);

    buffer_truncate(&text, 0);
    add_remark(&text, event->user_only, "user only");
    add_remark(&text, estimate && !figures->low_coverage, "estimate");
    add_remark(&text, figures->low_coverage, "coverage too low to trust");
    add_remark(&text, figures->status == STATUS_PARTIAL, "partial");
    add_remark(&text, event->removed, "removed");
    grid_add_built(grid, &text);
}

struct absence {
    const char *reason;
    struct buffer names;
};

struct absences {
    VEC(struct absence) all;
};

static void note_absence(struct absences *absences, const char *name, const char *reason)
{
    size_t at = 0;
    while (at < absences->all.count && strcmp(absences->all.items[at].reason, reason) != 0)
        at++;
    if (at == absences->all.count)
        vec_push(&absences->all, (struct absence){.reason = reason});
    add_remark(&absences->all.items[at].names, true, name);
}

static void write_absences(const struct page *page, struct absences *absences)
{
    vec_each (absence, &absences->all) {
        page_line(page, PAGE_WARNING, "unavailable (%s): %s", absence->reason,
                  buffer_text(&absence->names));
        buffer_free(&absence->names);
    }
    vec_free(&absences->all);
}

static void write_events(const struct page *page)
{
    static const char *const headings[] = {"EVENT",      "COUNT",    "SPREAD",
                                           "PER SECOND", "COVERAGE", ""};
    struct grid grid = grid_start("lrrrrl", headings);
    struct absences absences = {0};
    for (size_t i = 0; i < page->snapshot->event_count; i++) {
        const struct snapshot_event *event = &page->snapshot->events[i];
        if (!snapshot_lists_event(event, page->span))
            continue;
        if (isnan(event->figures[page->span].count))
            note_absence(&absences, event->name,
                         snapshot_event_flaw(page->snapshot, event, page->span));
        else
            add_event(page, &grid, event);
    }
    buffer_add_text(page->out, "\n");
    page_grid(page, &grid);
    write_absences(page, &absences);
}

/* The top-down metrics divide one whole, and so make one stacked bar. */
static void write_topdown(const struct page *page)
{
    static const char fills[] = "#x-=+*";
    struct buffer bar = {0};
    struct buffer legend = {0};
    double sum = 0;
    size_t parts = 0;
    for (size_t i = 0; i < page->snapshot->metric_count && fills[parts]; i++) {
        const struct snapshot_metric *metric = &page->snapshot->metrics[i];
        const double value = metric->value[page->span];
        if (strcmp(metric->set, "topdown") != 0 || metric->unit != METRIC_PERCENT || isnan(value))
            continue;
        sum += fmax(value, 0);
        while ((double)bar.size < rint(fmin(sum, 100) * BAR_WIDTH / 100))
            buffer_add(&bar, &fills[parts], 1);
        buffer_printf(&legend, "  %c %s", fills[parts++], metric->label);
    }
    if (parts > 1)
        page_line(page, PAGE_PLAIN, "[%-*s]%s", BAR_WIDTH, buffer_text(&bar), legend.bytes);
    buffer_free(&bar);
    buffer_free(&legend);
}

static void write_metrics(const struct page *page)
{
    static const char *const headings[] = {"METRIC", "VALUE", "SPREAD", ""};
    struct grid grid = grid_start("lrrl", headings);
    struct absences absences = {0};
    for (size_t i = 0; i < page->snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &page->snapshot->metrics[i];
        const double value = metric->value[page->span];
        if (isnan(value)) {
            note_absence(&absences, metric->name,
                         metric->measurable ? "too little was counted" : metric->reason);
            continue;
        }
        grid_add(&grid, metric->name);
        grid_add(&grid, format_metric(value, metric->unit).text);
        add_spread(&grid, metric->stddev, value);
        struct buffer remarks = {0};
        add_remark(&remarks, strcasecmp(metric->label, metric->name) != 0, metric->label);
        add_remark(&remarks, metric->user_only, "user only");
        add_remark(&remarks, metric->low_coverage[page->span], "coverage too low to trust");
        add_remark(&remarks, metric->partial[page->span], "partial");
        grid_add_built(&grid, &remarks);
    }
    buffer_add_text(page->out, page->snapshot->metric_count ? "\n" : "");
    page_grid(page, &grid);
    write_topdown(page);
    write_absences(page, &absences);
}

void text_write_span(struct buffer *out, const struct snapshot *snapshot, enum span span,
                     const struct report_options *options)
{
    const struct page page = {out, snapshot, span, options};
    write_title(&page);
    if (snapshot->seconds[span] > 0) {
        write_readings(&page);
        write_events(&page);
        write_metrics(&page);
        if (snapshot->cpu_count)
            page_cpus(&page);
        page_threads(&page);
        if (snapshot->leading)
            page_symbols(&page);
        if (snapshot->leading && snapshot->call_graph != CALL_GRAPH_NONE)
            page_call_tree(&page);
        if (snapshot->off_cpu)
            page_waits(&page);
        if (snapshot->data_event)
            page_data(&page);
    } else if (span == SPAN_TOTAL) {
        page_line(&page, PAGE_WARNING, "nothing was measured%s",
                  snapshot->paused ? ": measuring was paused throughout" : "");
    }
    buffer_add_text(out, span == SPAN_INTERVAL ? "\n" : "");
}
