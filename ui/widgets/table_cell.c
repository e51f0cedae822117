#include "ui/widgets/table_cell.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "ui/widgets/draw.h"
#include "ui/widgets/value_marks.h"

void cell_set_figure(struct table_cell *cell, double value, struct figure figure)
{
    cell->value = value;
    cell->figure = figure;
}

void cell_set_text(struct table_cell *cell, const char *text, enum role role)
{
    cell->text = text;
    cell->role = role;
}

static void paint_bar(struct canvas *canvas, struct rect area, const struct table_cell *cell)
{
    draw_bar(canvas, area, cell->value, cell->role);
}

void cell_set_bar(struct table_cell *cell, double fraction, enum role role)
{
    cell->value = fraction;
    cell->role = role;
    cell->paint = paint_bar;
}

void cell_set_change(struct table_cell *cell, double percent, bool significant)
{
    cell_set_figure(cell, percent, change_figure(percent, significant));
    cell->role = percent > 0 ? ROLE_BAD : ROLE_GOOD;
    if (!significant || isnan(percent))
        cell->role = ROLE_FAINT;
}

void cell_set_diff(struct table_cell *cell, const struct diff_row *row)
{
    cell_set_change(cell, row ? row->change_percent : NAN, row && row->significant);
    if (row && row->before == 0 && row->after > 0) {
        cell->value = INFINITY;
        cell_set_text(cell, row->significant ? "new" : "(new)",
                      row->significant ? ROLE_BAD : ROLE_FAINT);
    }
}

void cell_set_shared(struct table_cell *cell, const struct column *column, const struct row *row)
{
    if (column->style == COLUMN_TEXT || column->style == COLUMN_SYMBOL) {
        cell->text = column_text(column, row, &cell->figure);
        return;
    }
    cell->value = column_value(column, row);
    if (!cell->value_only) {
        const char *text = column_text(column, row, &cell->figure);
        cell->text = text == cell->figure.text ? NULL : text;
    }
}

void cell_set_id(struct table_cell *cell, int64_t id)
{
    cell->role = ROLE_FAINT;
    if (id < 0)
        return;
    cell->value = (double)id;
    snprintf(cell->figure.text, sizeof(cell->figure.text), "%" PRId64, id);
}

static void paint_trend(struct canvas *canvas, struct rect area, const struct table_cell *cell)
{
    const struct trend *trend = cell->subject;
    draw_trend(canvas, area, *trend, TREND_HEADROOM * trend_peak(*trend, area.width), ROLE_ACCENT);
}

void cell_set_trend(struct table_cell *cell, const struct trend *trend)
{
    cell->subject = trend;
    cell->paint = paint_trend;
}
