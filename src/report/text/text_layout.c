#include "report/text/text_layout.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text/text.h"

enum {
    LINE_BYTES = 4096,
    INDENT = 2,
    GAP = 2, /* between columns */
};

static void write_line(const struct report *report, enum line_style style, const char *text)
{
    static const char *const codes[] = {[LINE_TITLE] = "\033[1m",
                                        [LINE_HEADING] = "\033[1m",
                                        [LINE_FAINT] = "\033[2m",
                                        [LINE_WARNING] = "\033[33m"};
    struct buffer *out = report->out;
    const bool styled = report->options->color && style != LINE_PLAIN;
    buffer_printf(out, "%s%*s%s", style == LINE_HEADING ? "\n" : "",
                  style == LINE_TITLE ? 0 : INDENT, "", styled ? codes[style] : "");
    const size_t start = out->size;
    text_add_printable(out, text);
    while (out->size > start && out->bytes[out->size - 1] == ' ')
        buffer_truncate(out, out->size - 1);
    buffer_add_text(out, styled ? "\033[m\n" : "\n");
}

void text_line(const struct report *report, enum line_style style, const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    write_line(report, style, line);
}

void grid_add(struct grid *grid, const char *text)
{
    struct buffer cell = {0};
    fit_text(&cell, text, TEXT_WIDTH, true);
    vec_push(&grid->cells, buffer_take(&cell));
}

void grid_add_built(struct grid *grid, struct buffer *text)
{
    grid_add(grid, buffer_text(text));
    buffer_free(text);
}

struct grid grid_start(const char *alignment, const char *const *headings)
{
    struct grid grid = {.alignment = alignment};
    for (size_t i = 0; alignment[i]; i++)
        grid_add(&grid, headings[i]);
    return grid;
}

void grid_add_symbol(struct grid *grid, const char *prefix, const char *name)
{
    struct buffer cell = {0};
    buffer_add_text(&cell, prefix);
    fit_symbol(&cell, name, TEXT_NAME_WIDTH, true);
    vec_push(&grid->cells, buffer_take(&cell));
}

/* 0 for a column that holds only its heading. */
static size_t grid_width(const struct grid *grid, size_t column)
{
    const size_t columns = strlen(grid->alignment);
    size_t widest = 0;
    for (size_t at = columns + column; at < grid->cells.count; at += columns) {
        const size_t width = text_width(grid->cells.items[at]);
        widest = width > widest ? width : widest;
    }
    const size_t heading = text_width(grid->cells.items[column]);
    return widest && heading > widest ? heading : widest;
}

static void write_grid(const struct report *report, const struct grid *grid, size_t columns)
{
    size_t *widths = xcalloc(columns, sizeof(*widths));
    for (size_t column = 0; column < columns; column++)
        widths[column] = grid_width(grid, column);
    struct buffer line = {0};
    for (size_t at = 0; at < grid->cells.count; at++) {
        const size_t column = at % columns;
        const char *cell = grid->cells.items[at];
        if (widths[column]) {
            const int padding = (int)(widths[column] - text_width(cell));
            const int before = grid->alignment[column] == 'r' ? padding : 0;
            buffer_printf(&line, "%*s%s%*s", before, "", cell, padding - before + GAP, "");
        }
        if (column + 1 == columns) {
            write_line(report, at < columns ? LINE_FAINT : LINE_PLAIN, buffer_text(&line));
            buffer_truncate(&line, 0);
        }
    }
    buffer_free(&line);
    free(widths);
}

void grid_write(const struct report *report, struct grid *grid)
{
    const size_t columns = strlen(grid->alignment);
    if (columns && grid->cells.items && grid->cells.count > columns)
        write_grid(report, grid, columns);
    vec_each (cell, &grid->cells)
        free(*cell);
    vec_free(&grid->cells);
}

void text_write_table(const struct report *report, enum table_kind kind, const struct row *rows,
                      size_t count)
{
    struct columns columns;
    columns_of(&columns, report->snapshot, kind, report->span);
    if (kind != TABLE_SYMBOLS)
        columns_fit(&columns, TEXT_WIDTH);
    char alignment[COLUMNS_MAX + 1] = {0};
    struct grid grid = {.alignment = alignment};
    for (size_t i = 0; i < columns.count; i++) {
        alignment[i] = columns.items[i].style >= COLUMN_TEXT ? 'l' : 'r';
        grid_add(&grid, columns.items[i].heading);
    }
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < columns.count; i++) {
            struct figure figure;
            const char *text = column_text(&columns.items[i], &rows[row], &figure);
            if (columns.items[i].style == COLUMN_SYMBOL)
                grid_add_symbol(&grid, "", text);
            else
                grid_add(&grid, text);
        }
    }
    grid_write(report, &grid);
}
