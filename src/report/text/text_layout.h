/* The layout of the text report: styled lines, and tables that align by display width. The report
 * is ASCII but for the target's own names, and does not depend on the terminal. */
#pragma once

#include "base/vec.h"
#include "report/columns.h"
#include "report/formats.h"

enum {
    TEXT_WIDTH = 120,
    TEXT_NAME_WIDTH = 64,
};

enum line_style {
    LINE_TITLE,   /* bold, and the only one that is not indented */
    LINE_HEADING, /* bold, after a blank line */
    LINE_PLAIN,
    LINE_FAINT,
    LINE_WARNING,
};

/* Writes one printable line. */
void text_line(const struct report *report, enum line_style style, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Cells, gathered row by row. */
struct grid {
    const char *alignment; /* 'l' or 'r' for each column */
    VEC(char *) cells;
};

/* `headings` has one for each letter of `alignment`. */
struct grid grid_start(const char *alignment, const char *const *headings);
void grid_add(struct grid *grid, const char *text);
void grid_add_built(struct grid *grid, struct buffer *text); /* and frees the text */
void grid_add_symbol(struct grid *grid, const char *prefix, const char *name);
/* Writes and frees it. The first row holds the headings; a column with nothing else is left out. */
void grid_write(const struct report *report, struct grid *grid);

/* A table of the columns that the screen has too. */
void text_write_table(const struct report *report, enum table_kind kind, const struct row *rows,
                      size_t count);
