/* What limits each thread, in plain words. */
#include "ui/panes/reading.h"

enum {
    COLUMN_KIND,
    COLUMN_EVIDENCE,
};

static const struct column_def defs[] = {
    [COLUMN_KIND] = {"kind", "LIMIT", COLUMN_TEXT, 9, 1, false},
    [COLUMN_EVIDENCE] = {"evidence", "EVIDENCE", COLUMN_TEXT, 40, 0, true},
};

struct diagnoses {
    struct pane pane;
    struct diagnosis items[DIAGNOSIS_MAX_THREADS];
};

static void load(struct pane *pane)
{
    struct diagnosis *items = ((struct diagnoses *)pane)->items;
    const struct view_state *state = pane->state;
    const size_t count =
        diagnosis_of_threads(state->snapshot, state_query(state, FILTER_NONE).window, items);
    table_add_columns(&pane->table, defs, COUNT_OF(defs), 0);
    for (size_t i = 0; i < count; i++)
        table_add_row(&pane->table, items[i].thread, i, false);
    pane_set_title(pane, "What limits each thread", false);
    if (!snapshot_has(state->snapshot, EVIDENCE_WAITS) && state_is_live(state))
        pane_set_note(pane, "w adds waiting");
    if (!count)
        pane_set_empty(pane, "Too little evidence to say", "");
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct diagnosis *diagnosis = &((const struct diagnoses *)owner)->items[index];
    if (column->index == COLUMN_KIND)
        cell_set_text(cell, diagnosis_kind_name(diagnosis->kind), ROLE_WARNING);
    else
        cell_set_text(cell, diagnosis->text, ROLE_PLAIN);
}

static bool input(struct pane *pane, const struct input *input)
{
    struct view_state *state = pane->state;
    const ptrdiff_t selected = table_selected(&pane->table);
    if (input->action != ACTION_ENTER || selected < 0)
        return false;
    reading_open(state, &((struct diagnoses *)pane)->items[selected]);
    return true;
}

const struct pane_kind diagnoses_pane = {
    .size = sizeof(struct diagnoses),
    .hints = {{ACTION_ENTER, "see the evidence"}},
    .load = load,
    .read = read_cell,
    .input = input,
};
