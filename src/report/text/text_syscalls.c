#include "report/text/text_syscalls.h"

#include <math.h>

#include "base/os/clock.h"
#include "model/query/function_names.h"
#include "model/syscalls/syscalls.h"
#include "report/text/text_layout.h"

enum {
    OBJECT_WIDTH = 44
};

#define NOTABLE_COST 0.02 /* of the time */

static void add_figure(struct grid *grid, const struct syscall_row *row, double value,
                       struct figure (*format)(double))
{
    struct buffer text = {0};
    buffer_printf(&text, "%s%s", row->estimated && !isnan(value) ? "~" : "", format(value).text);
    grid_add_built(grid, &text);
}

static void write_table(const struct report *report, const struct syscall_table *table)
{
    static const char *const headings[] = {"CALLS", "PER SEC", "TIME",         "ERRORS",
                                           "BYTES", "CALL",    "FILE OR PEER", "FUNCTION"};
    struct grid grid = grid_start("rrrrrlll", headings);
    const size_t count = report_top(table->rows.count, report->options);
    for (size_t i = 0; i < count; i++) {
        const struct syscall_row *row = &table->rows.items[i];
        const double *figures = row->figures;
        add_figure(&grid, row, rint(figures[SYSCALL_COUNT]),
                   row->estimated ? format_count : format_exact);
        add_figure(&grid, row, figures[SYSCALL_COUNT] / table->seconds, format_count);
        add_figure(&grid, row, figures[SYSCALL_NS], format_time);
        add_figure(&grid, row, rint(figures[SYSCALL_ERRORS]), format_count);
        add_figure(&grid, row, figures[SYSCALL_BYTES], format_bytes);
        grid_add(&grid, row->name);
        struct buffer object = {0};
        fit_text(&object, row->object, OBJECT_WIDTH, true);
        grid_add_built(&grid, &object);
        grid_add_symbol(&grid, "",
                        row->function ? function_label(report->snapshot, row->function) : "");
    }
    grid_write(report, &grid);
    if (count < table->rows.count)
        text_line(report, LINE_FAINT, "more calls: %zu (--top 0 shows all)",
                  table->rows.count - count);
}

void text_write_syscalls(const struct report *report)
{
    const struct query query = report_query(report->span, SOURCE_CPU);
    struct syscall_table table = syscalls_of(report->snapshot, &query, SYSCALLS_BY_ALL);
    text_line(report, LINE_HEADING, "System calls: watched for %.2f s%s", table.seconds,
              table.estimated ? "; ~ marks an estimate" : "");
    if (table.rows.count)
        write_table(report, &table);
    else
        text_line(report, LINE_FAINT, "none was seen; without root, only frequent calls are");
    if (table.cost_ns > NOTABLE_COST * table.seconds * NS_PER_S)
        text_line(report, LINE_FAINT,
                  "these rates are as traced; a reading's is corrected for the cost of tracing");
    syscall_table_free(&table);
}
