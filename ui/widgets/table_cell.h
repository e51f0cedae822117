/* What a table's owner says about one cell. */
#pragma once

#include "model/compare/diff.h"
#include "report/columns.h"
#include "ui/term/canvas.h"

struct table_cell {
    bool value_only; /* in: the table is sorting, so a figure need not be formatted */
    double value;    /* sorts; NAN comes last */
    const char *text;
    struct figure figure; /* shown when `text` is NULL */
    enum role role;
    const char *mark; /* before a figure, such as "~" for an estimate */
    /* Draws the cell instead. */
    void (*paint)(struct canvas *canvas, struct rect area, const struct table_cell *cell);
    const void *subject; /* for `paint` */
};

void cell_set_figure(struct table_cell *cell, double value, struct figure figure);
void cell_set_text(struct table_cell *cell, const char *text, enum role role);
void cell_set_bar(struct table_cell *cell, double fraction, enum role role);
/* Blank if it is negative. */
void cell_set_id(struct table_cell *cell, int64_t id);
void cell_set_trend(struct table_cell *cell, const struct trend *trend);
/* A change against the baseline, which is faint when noise explains it. */
void cell_set_change(struct table_cell *cell, double percent, bool significant);
/* The row may be NULL. */
void cell_set_diff(struct table_cell *cell, const struct diff_row *row);
/* A cell of one of the columns that reports share. */
void cell_set_shared(struct table_cell *cell, const struct column *column, const struct row *row);
