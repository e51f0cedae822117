#include "report/text/text_layout.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text/text.h"

enum {
    LINE_BYTES = 4096,
    GAP = 2,
};

static void write_line(const struct page *page, enum page_style style, int indent, const char *text)
{
    static const char *const codes[] = {
        [PAGE_BOLD] = "\033[1m", [PAGE_FAINT] = "\033[2m", [PAGE_WARNING] = "\033[33m"};
    struct buffer *out = page->out;
    const bool styled = page->options->color && style != PAGE_PLAIN;
    buffer_printf(out, "%*s%s", indent, "", styled ? codes[style] : "");
    const size_t start = out->size;
    text_add_printable(out, text);
    while (out->size > start && out->bytes[out->size - 1] == ' ')
        buffer_truncate(out, out->size - 1);
    buffer_add_text(out, styled ? "\033[m\n" : "\n");
}

PRINTF_LIKE(4, 0)
static void format_line(const struct page *page, enum page_style style, int indent,
                        const char *format, va_list arguments)
{
    char line[LINE_BYTES];
    vsnprintf(line, sizeof(line), format, arguments);
    write_line(page, style, indent, line);
}

void page_title(const struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_line(page, PAGE_BOLD, 0, format, arguments);
    va_end(arguments);
}

void page_heading(const struct page *page, const char *format, ...)
{
    buffer_add_text(page->out, "\n");
    va_list arguments;
    va_start(arguments, format);
    format_line(page, PAGE_BOLD, PAGE_INDENT, format, arguments);
    va_end(arguments);
}

void page_line(const struct page *page, enum page_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_line(page, style, PAGE_INDENT, format, arguments);
    va_end(arguments);
}

void grid_add(struct grid *grid, const char *text)
{
    struct buffer cell = {0};
    fit_text(&cell, text, PAGE_WIDTH, true);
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
    fit_symbol(&cell, name, PAGE_NAME_WIDTH, true);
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

static void write_grid(const struct page *page, const struct grid *grid, size_t columns)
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
            write_line(page, at < columns ? PAGE_FAINT : PAGE_PLAIN, PAGE_INDENT,
                       buffer_text(&line));
            buffer_truncate(&line, 0);
        }
    }
    buffer_free(&line);
    free(widths);
}

void page_grid(const struct page *page, struct grid *grid)
{
    const size_t columns = strlen(grid->alignment);
    if (columns && grid->cells.items && grid->cells.count > columns)
        write_grid(page, grid, columns);
    vec_each (cell, &grid->cells)
        free(*cell);
    vec_free(&grid->cells);
}

void page_table(const struct page *page, enum table_kind kind, const struct row *rows, size_t count)
{
    struct columns columns;
    columns_of(&columns, page->snapshot, kind, page->span);
    if (kind != TABLE_SYMBOLS)
        columns_fit(&columns, PAGE_WIDTH);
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
    page_grid(page, &grid);
}
