/* The counters of each CPU, when whole CPUs are measured. */
#include "ui/views/pane.h"
#include "ui/widgets/value_marks.h"

static const struct column_def load_def = {"load", "", COLUMN_TEXT, 8, 3, true};

static void load(struct pane *pane)
{
    const struct view_state *state = pane->state;
    struct columns *columns = &pane->table.columns;
    columns_of(columns, state->snapshot, TABLE_CPUS, state->span);
    const struct column *busy = columns_find(columns, "cpu");
    if (busy)
        table_insert_column(&pane->table, (size_t)(busy - columns->items) + 1, &load_def, 0);
    size_t offline = 0;
    for (size_t i = 0; i < state->snapshot->cpu_count; i++) {
        table_add_row(&pane->table, state->snapshot->cpus[i].cpu, i, false);
        offline += !state->snapshot->cpus[i].online;
    }
    pane_set_title(pane, "CPUs", false);
    if (offline)
        pane_set_note(pane, "%zu offline", offline);
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct pane *pane = owner;
    const struct snapshot *snapshot = pane->state->snapshot;
    const struct row row = {snapshot, pane->state->span, .cpu = &snapshot->cpus[index]};
    if (column->source) {
        cell_set_shared(cell, column, &row);
        cell->mark = column_mark(snapshot, column, row.span);
    } else if (row.cpu->online) {
        const struct column *busy = columns_find(&pane->table.columns, "cpu");
        cell_set_bar(cell, column_value(busy, &row) / 100, ROLE_GOOD);
    } else {
        cell_set_text(cell, "offline", ROLE_WARNING);
    }
}

const struct pane_kind cpus_pane = {
    .size = sizeof(struct pane),
    .sort = "core",
    .hints = {{ACTION_SORT_RIGHT, "sort"}},
    .load = load,
    .read = read_cell,
};
