#include "ui/widgets/table.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/text/text.h"
#include "ui/widgets/draw.h"

enum {
    SPARE_FOR_WIDE_GAPS = 12
};

void table_free(struct table *table)
{
    vec_free(&table->rows);
}

void table_clear(struct table *table)
{
    table->columns.count = 0;
    table->rows.count = 0;
}

void table_insert_column(struct table *table, size_t position, const struct column_def *def,
                         size_t tag)
{
    struct columns *columns = &table->columns;
    if (columns->count == COLUMNS_MAX)
        return;
    position = position < columns->count ? position : columns->count;
    struct column *column = &columns->items[position];
    memmove(column + 1, column, (columns->count++ - position) * sizeof(*column));
    *column = (struct column){.name = def->name,
                              .style = def->style,
                              .width = def->width,
                              .stretches = def->stretches,
                              .priority = def->priority,
                              .index = tag};
    text_copy(column->heading, sizeof(column->heading), def->heading);
}

void table_add_columns(struct table *table, const struct column_def *defs, size_t count,
                       unsigned left_out)
{
    for (size_t i = 0; i < count; i++)
        if (!(left_out & 1U << i))
            table_insert_column(table, COLUMNS_MAX, &defs[i], i);
}

void table_add_row(struct table *table, uint64_t id, size_t index, bool stays_last)
{
    vec_push(&table->rows, (struct table_row){.id = id, .index = index, .stays_last = stays_last});
}

static bool is_text(const struct column *column)
{
    return column->style == COLUMN_TEXT || column->style == COLUMN_SYMBOL;
}

static bool sorts_rising(const struct table *table, const struct column *column)
{
    return (is_text(column) || column->style == COLUMN_ID) != table->reversed;
}

static const struct column *sort_column(const struct table *table)
{
    return table->fixed_order ? NULL : columns_find(&table->columns, table->sort);
}

static int compare_rows(const void *left, const void *right, void *direction)
{
    const struct table_row *a = left;
    const struct table_row *b = right;
    int order = COMPARE(a->stays_last, b->stays_last);
    if (!order)
        order = COMPARE(!!isnan(a->value), !!isnan(b->value));
    if (order)
        return order;
    order = a->text && b->text ? strcasecmp(a->text, b->text) : COMPARE(a->value, b->value);
    return order ? order * *(const int *)direction : COMPARE(a->index, b->index);
}

static void sort_rows(struct table *table)
{
    const struct column *column = sort_column(table);
    if (!column || table->rows.count < 2)
        return;
    vec_each (row, &table->rows) {
        struct table_cell cell = {.value_only = true, .value = NAN};
        table->read(table->owner, row->index, column, &cell);
        row->value = is_text(column) ? 0 : cell.value;
        row->text = NULL;
        if (is_text(column))
            row->text = cell.text ? cell.text : "";
        /* Text in cell.figure does not outlive the cell. It is one letter, so sort by that. */
        if (cell.text == cell.figure.text && is_text(column)) {
            row->value = cell.text[0];
            row->text = NULL;
        }
    }
    int direction = sorts_rising(table, column) ? 1 : -1;
    qsort_r(table->rows.items, table->rows.count, sizeof(struct table_row), compare_rows,
            &direction);
}

void table_finish(struct table *table)
{
    sort_rows(table);
    if (!table->pinned) {
        table->cursor = 0;
        return;
    }
    vec_each (row, &table->rows)
        if (row->id == table->selected_id)
            table->cursor = (int)(row - table->rows.items);
    table->cursor = int_clamp(table->cursor, 0, (int)table->rows.count - 1);
}

char *table_sort_setting(const struct table *table)
{
    return xasprintf("%s%s", table->reversed ? "-" : "", table->sort);
}

void table_set_sort(struct table *table, const char *setting)
{
    if (!setting || !*setting)
        return;
    table->reversed = setting[0] == '-';
    text_copy(table->sort, sizeof(table->sort), setting + table->reversed);
}

ptrdiff_t table_selected(const struct table *table)
{
    const bool any = (size_t)table->cursor < table->rows.count;
    return any ? (ptrdiff_t)table->rows.items[table->cursor].index : -1;
}

void table_select(struct table *table, int position)
{
    if (!table->rows.count)
        return;
    table->cursor = int_clamp(position, 0, (int)table->rows.count - 1);
    table->selected_id = table->rows.items[table->cursor].id;
    table->pinned = true;
}

static int lane_count(const struct table *table)
{
    return int_max(1, table->lanes);
}

static int lane_height(const struct table *table)
{
    const int needed = ((int)table->rows.count + lane_count(table) - 1) / lane_count(table);
    return int_clamp(needed, 1, table->area.height - 1);
}

int table_page_size(const struct table *table)
{
    return lane_height(table) * lane_count(table);
}

void table_jump(struct table *table, int position)
{
    table_select(table, position);
    table->top = position - table_page_size(table) / 2;
}

/* One lane, with its heading. The column to its right is free, for the scrollbar. */
static struct rect lane_area(const struct table *table, int lane)
{
    const int width = table->area.width / lane_count(table);
    return (struct rect){table->area.x + lane * width, table->area.y, int_max(0, width - 1),
                         table->area.height};
}

int table_natural_width(const struct table *table, unsigned priority)
{
    int width = -1;
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].priority <= priority)
            width += (int)table->columns.items[i].width + 1;
    return width;
}

/* Keeps a marked figure from running into its neighbour, and a long one from being cut. */
static void widen_for_figures(const struct table *table, struct column *column)
{
    const int end = int_min(table->top + table_page_size(table), (int)table->rows.count);
    for (int position = table->top; position < end && !is_text(column); position++) {
        struct table_cell cell = {.value = NAN};
        table->read(table->owner, table->rows.items[position].index, column, &cell);
        const size_t width = strlen(cell.figure.text) + (cell.mark != NULL);
        if (!cell.paint && !cell.text && width > column->width)
            column->width = (unsigned)width;
    }
}

/* The column that is sorted by stays, however narrow the table. Returns the gap between columns,
 * which is wider if that costs nothing. */
static int fit_columns(const struct table *table, struct columns *fitted)
{
    fitted->count = table->columns.count;
    memcpy(fitted->items, table->columns.items, fitted->count * sizeof(struct column));
    const struct column *sorted = sort_column(table);
    if (sorted)
        fitted->items[sorted - table->columns.items].priority = 0;
    for (size_t i = 0; i < fitted->count; i++)
        widen_for_figures(table, &fitted->items[i]);
    const int width = lane_area(table, 0).width - 1;
    const int gaps = (int)fitted->count - 1;
    const bool wide_gaps =
        table_natural_width(table, UINT_MAX) + gaps + SPARE_FOR_WIDE_GAPS <= width;
    columns_fit(fitted, (size_t)int_max(1, width - (wide_gaps ? gaps : 0)));
    unsigned surplus = 0;
    for (size_t i = 0; table->most_stretch && i < fitted->count; i++) {
        struct column *column = &fitted->items[i];
        if (column->stretches) {
            surplus += column->width;
            column->width = (unsigned)int_min((int)surplus, table->most_stretch);
            surplus -= column->width;
        }
    }
    return wide_gaps ? 2 : 1;
}

struct fitted_columns {
    struct columns columns;
    int gap;
};

/* Cuts a cell off a row, with the space before it. */
static struct rect take_cell(struct rect *line, const struct fitted_columns *fit, size_t position)
{
    rect_take_left(line, position ? fit->gap : 1);
    return rect_take_left(line, (int)fit->columns.items[position].width);
}

static void draw_text(struct canvas *canvas, struct rect *area, const struct column *column,
                      enum role role, const char *text)
{
    if (column->style == COLUMN_SYMBOL)
        draw_name(canvas, area, role, text);
    else if (is_text(column))
        canvas_write(canvas, area, role, text);
    else
        canvas_write_right(canvas, area, role, text);
}

static void draw_heading(const struct table *table, const struct fitted_columns *fit,
                         struct canvas *canvas, struct rect line, bool focused)
{
    static const char *const arrows[2][2] = {{"-", "+"}, {"▾", "▴"}};
    const enum role plain = focused ? ROLE_HEADING_FOCUSED : ROLE_HEADING;
    const struct column *sorted = sort_column(table);
    for (size_t i = 0; i < fit->columns.count; i++) {
        const struct column *column = &fit->columns.items[i];
        struct rect area = take_cell(&line, fit, i);
        const bool leads = sorted && column->name == sorted->name;
        const enum role role = leads && focused ? ROLE_HEADING_SORTED : plain;
        const int end = area.x + area.width;
        draw_text(canvas, &area, column, role, column->heading);
        const int beside = area.width ? area.x + area.width - 1 : end;
        if (leads)
            canvas_fill(canvas, (struct rect){is_text(column) ? area.x : beside, line.y, 1, 1},
                        arrows[canvas->utf8][sorts_rising(table, column)], role);
    }
}

static void draw_row(const struct table *table, const struct fitted_columns *fit,
                     struct canvas *canvas, struct rect line, size_t index)
{
    for (size_t i = 0; i < fit->columns.count; i++) {
        const struct column *column = &fit->columns.items[i];
        struct rect area = take_cell(&line, fit, i);
        struct table_cell cell = {.value = NAN};
        table->read(table->owner, index, column, &cell);
        if (cell.paint) {
            cell.paint(canvas, area, &cell);
            continue;
        }
        const bool empty = !is_text(column) && !cell.text && !(fabs(cell.value) > 0);
        draw_text(canvas, &area, column, empty && cell.role == ROLE_PLAIN ? ROLE_FAINT : cell.role,
                  cell.text ? cell.text : cell.figure.text);
        if (cell.mark && !isnan(cell.value))
            canvas_write_right(canvas, &area, cell.role, cell.mark);
    }
}

/* Bars keep their colours, so that a selected row can still be read at a glance. */
static void draw_selection(struct canvas *canvas, struct rect line, enum role role)
{
    enum {
        FIRST_SHAPE = 0x2500,
        FIRST_BLOCK = 0x2580,
        LAST_SHAPE = 0x259f
    };
    const struct canvas_cell *cells = &canvas->cells[(ptrdiff_t)line.y * canvas->width];
    const struct style style = canvas->styles[role];
    for (int x = line.x; x < line.x + line.width; x++) {
        const bool shape = cells[x].character >= FIRST_SHAPE && cells[x].character <= LAST_SHAPE;
        /* With only the basic colours, a bar would not show against the selection. */
        const bool keeps_ink = (shape && style.paper >= BASIC_COLORS) || role == ROLE_MARKED;
        struct style own = style;
        if (keeps_ink && cells[x].style.ink != style.paper && cells[x].style.ink != DEFAULT_COLOR)
            own.ink = cells[x].style.ink;
        /* In reverse video a graph would show its complement, so it keeps its style. */
        if (cells[x].character < FIRST_BLOCK || !shape || !(style.attributes & STYLE_REVERSE))
            canvas_restyle(canvas, x, line.y, own);
    }
}

void table_draw(struct table *table, struct canvas *canvas, struct rect area, bool focused)
{
    table->area = area;
    if (area.width <= 0 || area.height <= 0)
        return;
    const int count = (int)table->rows.count;
    const int page = table_page_size(table);
    table->top = int_clamp(table->top, table->cursor - page + 1, table->cursor);
    table->top = int_clamp(table->top, 0, count - page);

    struct fitted_columns fit;
    fit.gap = fit_columns(table, &fit.columns);
    canvas_fill(canvas, rect_take_top(&area, 1), " ",
                focused ? ROLE_HEADING_FOCUSED : ROLE_HEADING);
    int position = table->top;
    for (int lane = 0; lane < lane_count(table); lane++) {
        struct rect rest = lane_area(table, lane);
        draw_heading(table, &fit, canvas, rect_take_top(&rest, 1), focused);
        for (int i = 0; i < lane_height(table) && rest.height && position < count; i++) {
            struct rect line = rect_take_top(&rest, 1);
            draw_row(table, &fit, canvas, line, table->rows.items[position].index);
            line.width += count <= page;
            if (position++ == table->cursor && (focused || table->pinned))
                draw_selection(canvas, line, focused ? ROLE_SELECTED : ROLE_MARKED);
        }
    }
    draw_scrollbar(canvas, rect_take_right(&area, 1), table->top, page, count);
}

static bool can_sort_by(const struct column *column)
{
    return column->heading[0] && strcmp(column->name, GRAPH_COLUMN) != 0;
}

static void sort_by(struct table *table, const struct column *column, bool reversed)
{
    if (table->fixed_order || !column || !can_sort_by(column))
        return;
    text_copy(table->sort, sizeof(table->sort), column->name);
    table->reversed = reversed;
    table->pinned = false;
    table_finish(table);
}

static void step_sort(struct table *table, int step)
{
    const struct column *sorted = sort_column(table);
    const int count = (int)table->columns.count;
    int position = sorted ? (int)(sorted - table->columns.items) : int_min(-step, 0);
    for (int tries = 0; tries < count; tries++) {
        position = (position + step + count) % count;
        if (can_sort_by(&table->columns.items[position])) {
            sort_by(table, &table->columns.items[position], false);
            return;
        }
    }
}

static void click_heading(struct table *table, struct rect line, int x)
{
    struct fitted_columns fit;
    fit.gap = fit_columns(table, &fit.columns);
    for (size_t i = 0; i < fit.columns.count; i++) {
        const struct column *column = &fit.columns.items[i];
        const struct rect area = take_cell(&line, &fit, i);
        if (x >= area.x - 1 && x < area.x + area.width)
            sort_by(table, column, strcmp(column->name, table->sort) == 0 && !table->reversed);
    }
}

static bool click(struct table *table, struct input *input)
{
    if (!rect_contains(table->area, input->x, input->y))
        return false;
    const int lane = (input->x - table->area.x) * lane_count(table) / table->area.width;
    const int row = input->y - table->area.y - 1;
    const int position = table->top + lane * lane_height(table) + row;
    if (row < 0) {
        click_heading(table, lane_area(table, lane), input->x);
    } else if (table->pinned && position == table->cursor) {
        *input = (struct input){.code = CODE_ENTER, .action = ACTION_ENTER};
        return false;
    } else if (row < lane_height(table) && position < (int)table->rows.count) {
        table_select(table, position);
    }
    return true;
}

bool table_input(struct table *table, struct input *input)
{
    const int rows = input_scroll_rows(input, table_page_size(table));
    if (input->code == CODE_CLICK)
        return click(table, input);
    if (rows) {
        table->top = int_clamp(table->top + (abs(rows) > 1 ? rows : 0), 0, (int)table->rows.count);
        table_select(table, table->cursor + rows);
    } else if (input->action == ACTION_SORT_LEFT || input->action == ACTION_SORT_RIGHT) {
        step_sort(table, input->action == ACTION_SORT_LEFT ? -1 : 1);
    } else if (input->action == ACTION_REVERSE) {
        sort_by(table, sort_column(table), !table->reversed);
    } else {
        return false;
    }
    return true;
}
