/* The makings of the text report: headings, and tables that align by display width. The report is
 * ASCII but for the target's own names, and does not depend on the terminal. */
#pragma once

#include "base/vec.h"
#include "report/columns.h"
#include "report/formats.h"

enum {
    PAGE_WIDTH = 120,
    PAGE_NAME_WIDTH = 64,
    PAGE_INDENT = 2,
};

enum page_style {
    PAGE_PLAIN,
    PAGE_BOLD,
    PAGE_FAINT,
    PAGE_WARNING,
};

struct page {
    struct buffer *out;
    const struct snapshot *snapshot;
    enum span span;
    const struct report_options *options;
};

/* Each writes one printable line. A heading has a blank line before it, and a line is indented. */
void page_title(const struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);
void page_heading(const struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);
void page_line(const struct page *page, enum page_style style, const char *format, ...)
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
void page_grid(const struct page *page, struct grid *grid);

/* A table of the columns that the screen has too. */
void page_table(const struct page *page, enum table_kind kind, const struct row *rows,
                size_t count);

/* The sections about tasks and CPUs. */
void page_threads(const struct page *page);
void page_cpus(const struct page *page);

/* The sections about samples. */
void page_symbols(const struct page *page);
void page_call_tree(const struct page *page);
void page_waits(const struct page *page);
void page_data(const struct page *page);
