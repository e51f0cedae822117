/* A scrolling, sortable table whose selection sticks to a row's id as the rows change. It holds no
 * data: its owner lists columns and rows, and is asked for each cell that is needed. */
#pragma once

#include "base/vec.h"
#include "ui/input/keys.h"
#include "ui/widgets/table_cell.h"

/* `index` is the one that was given to table_add_row. */
typedef void table_cell_reader(const void *owner, size_t index, const struct column *column,
                               struct table_cell *cell);

/* The name of any column that holds a picture, and so has no order. */
#define GRAPH_COLUMN "graph"

/* One of a view's own columns. Without a heading it cannot be sorted by. */
struct column_def {
    const char *name;
    const char *heading;
    enum column_style style;
    unsigned width;
    unsigned priority;
    bool stretches;
};

struct table_row {
    uint64_t id;
    size_t index;
    bool stays_last;
    double value;
    const char *text;
};

enum {
    TABLE_SORT_SIZE = 128
};

struct table {
    table_cell_reader *read;
    const void *owner;
    struct columns columns;
    VEC(struct table_row) rows;
    bool fixed_order;
    char sort[TABLE_SORT_SIZE]; /* a column's name; empty for the order that the rows came in */
    bool reversed;
    int most_stretch; /* the widest that a column may stretch to; 0 for no limit */
    int lanes;        /* the rows flow down so many columns, side by side */
    bool pinned;      /* the user chose a row; until then the first one is selected */
    uint64_t selected_id;
    int cursor;
    int top;
    struct rect area; /* as last drawn */
};

void table_free(struct table *table);

/* To fill it: table_clear, add columns and rows, table_finish. */
void table_clear(struct table *table);
/* Inserts a column, whose `index` is `tag`, before the one at `position`, or at the end. */
void table_insert_column(struct table *table, size_t position, const struct column_def *def,
                         size_t tag);
/* Adds each of the definitions that has no bit in `left_out`, with its own index as the tag. */
void table_add_columns(struct table *table, const struct column_def *defs, size_t count,
                       unsigned left_out);
void table_add_row(struct table *table, uint64_t id, size_t index, bool stays_last);
void table_finish(struct table *table);

/* As in the settings: a column's name, with a leading '-' when reversed. The caller frees it. */
char *table_sort_setting(const struct table *table);
void table_set_sort(struct table *table, const char *setting);

/* The selected row's `index`, or -1. */
ptrdiff_t table_selected(const struct table *table);
void table_select(struct table *table, int position);
/* Also scrolls the row to the middle. */
void table_jump(struct table *table, int position);
int table_page_size(const struct table *table);
/* What the columns need whose priority is at most this. */
int table_natural_width(const struct table *table, unsigned priority);

void table_draw(struct table *table, struct canvas *canvas, struct rect area, bool focused);
/* Moves and sorts. A click on the selected row is not taken, and turns `input` into Enter. */
bool table_input(struct table *table, struct input *input);
