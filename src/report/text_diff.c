/* --diff, as text. */
#include <math.h>

#include "base/text.h"
#include "report/page.h"

static void write_side(const struct page *page, const char *label, const struct snapshot *snapshot)
{
    struct buffer line = {0};
    human_fit(&line, snapshot->command, PAGE_NAME_WIDTH, true);
    buffer_printf(&line, ", %.3f s", snapshot->seconds[SPAN_TOTAL]);
    if (snapshot->runs > 1)
        buffer_printf(&line, ", mean of %u runs", snapshot->runs);
    page_title(page, "%s: %s, %s%s%s", label, line.bytes, report_time(snapshot->unix_ns).text,
               *snapshot->tag ? ", tag " : "", snapshot->tag);
    buffer_free(&line);
}

static const char *verdict(const struct diff_row *row)
{
    if (isnan(row->before) || isnan(row->after))
        return isnan(row->before) ? "not in old" : "not in new";
    if (row->partial)
        return "partial";
    if (row->before == row->after)
        return "same";
    if (!row->significant)
        return "within noise";
    return row->after > row->before ? "MORE" : "LESS";
}

static struct figure figure_of(const struct diff_row *row, double value, bool metric)
{
    return metric ? human_metric(value, row->metric_unit) : human_amount(value, row->unit);
}

static void write_changes(const struct page *page, const char *heading, const struct diff_row *rows,
                          size_t count, bool metrics)
{
    const char *const headings[] = {heading, "MODULE", "OLD", "NEW", "CHANGE", ""};
    struct grid grid = grid_start("llrrrl", headings);
    for (const struct diff_row *row = rows; count--; row++) {
        if (isnan(row->before) && isnan(row->after))
            continue;
        grid_add_symbol(&grid, "", row->name);
        grid_add(&grid, row->module ? text_base_name(row->module) : "");
        grid_add(&grid, figure_of(row, row->before, metrics).text);
        grid_add(&grid, figure_of(row, row->after, metrics).text);
        grid_add(&grid, row->before == 0 && row->after > 0
                            ? "new"
                            : human_change(row->change_percent).text);
        grid_add(&grid, verdict(row));
    }
    page_grid(page, &grid);
}

void text_write_diff(struct buffer *out, const struct diff *diff,
                     const struct report_options *options)
{
    const struct page page = {out, diff->after, SPAN_TOTAL, options};
    write_side(&page, "Old", diff->before);
    write_side(&page, "New", diff->after);
    buffer_add_text(out, "\n");
    write_changes(&page, "EVENT", diff->events.rows, diff->events.count, false);
    buffer_add_text(out, "\n");
    write_changes(&page, "METRIC", diff->metrics.rows, diff->metrics.count, true);
    if (diff->notice) {
        page_heading(&page, "%s", diff->notice);
        return;
    }
    page_heading(&page, "Functions: their own cost in %s, the largest change first",
                 diff->after->leading->name);
    write_changes(&page, "FUNCTION", diff->symbols.rows, report_top(diff->symbols.count, options),
                  false);
}
