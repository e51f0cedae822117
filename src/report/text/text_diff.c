#include "report/text/text_diff.h"

#include "base/os/clock.h"
#include "base/text/text.h"
#include "report/text/text_layout.h"

static void write_side(const struct report *report, const char *label,
                       const struct snapshot *snapshot)
{
    struct buffer line = {0};
    fit_text(&line, snapshot->command, TEXT_NAME_WIDTH, true);
    buffer_printf(&line, ", %.3f s", snapshot->seconds[SPAN_TOTAL]);
    if (snapshot->runs > 1)
        buffer_printf(&line, ", mean of %u runs", snapshot->runs);
    if (snapshot->exit_code > 0)
        buffer_printf(&line, ", FAILED with exit status %d", snapshot->exit_code);
    text_line(report, LINE_TITLE, "%s: %s, %s%s%s", label, line.bytes,
              report_time(snapshot->unix_ns).text, *snapshot->tag ? ", tag " : "", snapshot->tag);
    buffer_free(&line);
}

static const char *describe_change(const struct diff_row *row)
{
    if (!diff_row_has_both(row))
        return isnan(row->before) ? "not in old" : "not in new";
    if (row->partial)
        return "not comparable";
    if (row->before == row->after)
        return "same";
    if (!row->significant)
        return "within noise";
    return row->after > row->before ? "MORE" : "LESS";
}

static struct figure figure_of(const struct diff_row *row, double value, bool metric)
{
    if (row->unit.kind == UNIT_SECONDS)
        return format_time(value * NS_PER_S);
    return metric ? format_metric(value, row->metric_unit) : format_amount(value, row->unit);
}

static void write_changes(const struct report *report, const char *heading,
                          const struct diff_row *rows, size_t count, bool metrics)
{
    const char *const headings[] = {heading, "MODULE", "REASON", "OLD", "NEW", "CHANGE", ""};
    struct grid grid = grid_start("lllrrrl", headings);
    for (const struct diff_row *row = rows; count--; row++) {
        if (isnan(row->before) && isnan(row->after))
            continue;
        grid_add_symbol(&grid, "", row->name);
        grid_add(&grid, row->module ? text_base_name(row->module) : "");
        grid_add(&grid, row->reason ? row->reason : "");
        grid_add(&grid, figure_of(row, row->before, metrics).text);
        grid_add(&grid, figure_of(row, row->after, metrics).text);
        grid_add(&grid, row->before == 0 && row->after > 0 && !metrics
                            ? "new"
                            : format_change(row->change_percent).text);
        grid_add(&grid, describe_change(row));
    }
    grid_write(report, &grid);
}

/* Rows of a sample or two would bury the rest, so only --top 0 lists them. */
static void write_functions(const struct report *report, const struct diff *diff, const char *per)
{
    struct diff_row *rows = xcalloc(diff->symbols.count, sizeof(*rows));
    size_t count = 0;
    for (size_t i = 0; i < diff->symbols.count; i++) {
        const struct diff_row *row = &diff->symbols.rows[i];
        if (!row->scant || row->significant || !report->options->top)
            rows[count++] = *row;
    }
    text_line(report, LINE_HEADING, "Functions: their own cost in %s%s, the largest change first",
              diff->after->leading->name, per);
    write_changes(report, "FUNCTION", rows, report_top(count, report->options), false);
    if (count < diff->symbols.count)
        text_line(report, LINE_FAINT, "functions too small to compare: %zu (--top 0 shows all)",
                  diff->symbols.count - count);
    free(rows);
}

void text_write_diff(const struct report *report)
{
    const struct diff *diff = report->diff;
    write_side(report, "Old", diff->before);
    write_side(report, "New", diff->after);
    vec_each (warning, &diff->warnings)
        text_line(report, LINE_WARNING, "%s", *warning);
    const char *per = diff->per_second ? " per second" : "";
    buffer_add_text(report->out, "\n");
    write_changes(report, "TIME", diff->times.rows, diff->times.count, false);
    buffer_add_text(report->out, "\n");
    write_changes(report, diff->per_second ? "EVENT/s" : "EVENT", diff->events.rows,
                  diff->events.count, false);
    buffer_add_text(report->out, "\n");
    write_changes(report, "METRIC", diff->metrics.rows, diff->metrics.count, true);
    if (!diff->notice)
        write_functions(report, diff, per);
    if (diff->waits.count) {
        const bool estimated =
            snapshot_estimates_waits(diff->before) || snapshot_estimates_waits(diff->after);
        text_line(report, LINE_HEADING, "Waits: %stime waited%s, the largest change first",
                  estimated ? "estimated " : "", per);
        write_changes(report, "WHERE", diff->waits.rows,
                      report_top(diff->waits.count, report->options), false);
    }
}
