/* What limits each thread, in plain words. */
#include "base/map.h"
#include "ui/panes/reading.h"
#include "ui/widgets/draw.h"

enum {
    COLUMN_KIND,
    COLUMN_EVIDENCE,
};

enum {
    KIND_WIDTH = 13,
    MARGINS = 4, /* the most that the table puts around its two columns */
};

static const struct column_def defs[] = {
    [COLUMN_KIND] = {"kind", "LIMIT", COLUMN_TEXT, KIND_WIDTH, 0, false},
    [COLUMN_EVIDENCE] = {"evidence", "EVIDENCE", COLUMN_TEXT, 8, 0, true},
};

/* One line of a reading. A long one is wrapped, since its end often names the cause. */
struct diagnosis_row {
    const struct diagnosis *diagnosis;
    char *text;
    bool first;
};

struct diagnoses {
    struct pane pane;
    struct diagnosis items[DIAGNOSIS_MAX_THREADS];
    size_t count;
    VEC(struct diagnosis_row) rows;
};

static void load(struct pane *pane)
{
    struct diagnoses *self = (struct diagnoses *)pane;
    const struct view_state *state = pane->state;
    self->count =
        diagnosis_of_threads(state->snapshot, state_query(state, FILTER_NONE).window, self->items);
    table_add_columns(&pane->table, defs, COUNT_OF(defs), 0);
    pane_set_title(pane, "What limits each thread", false);
    if (!snapshot_has(state->snapshot, EVIDENCE_WAITS) && state_is_live(state))
        pane_set_note(pane, "w adds waiting");
    if (!self->count)
        pane_set_empty(pane, "Too little evidence to say", "");
}

static void unload(struct pane *pane)
{
    struct diagnoses *self = (struct diagnoses *)pane;
    vec_each (row, &self->rows)
        free(row->text);
    vec_free(&self->rows);
    pane->table.rows.count = 0;
}

/* The rows depend on the width, so they are made here. */
static void draw(struct pane *pane, struct canvas *canvas, struct rect area, bool focused)
{
    struct diagnoses *self = (struct diagnoses *)pane;
    unload(pane);
    for (const struct diagnosis *item = self->items; item < self->items + self->count; item++) {
        for (const char *rest = item->text; *rest;) {
            const char *start = rest;
            const size_t length =
                paragraph_row(canvas, start, area.width - KIND_WIDTH - MARGINS, &rest);
            table_add_row(&pane->table, map_pair(item->thread, (uint32_t)(start - item->text)),
                          self->rows.count, false);
            vec_push(&self->rows,
                     (struct diagnosis_row){item, xstrndup(start, length), start == item->text});
        }
    }
    table_finish(&pane->table);
    table_draw(&pane->table, canvas, area, focused);
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct diagnosis_row *row = &((const struct diagnoses *)owner)->rows.items[index];
    if (column->index == COLUMN_KIND)
        cell_set_text(cell, row->first ? diagnosis_kind_name(row->diagnosis->kind) : "",
                      ROLE_WARNING);
    else
        cell_set_text(cell, row->text, ROLE_PLAIN);
}

static bool input(struct pane *pane, const struct input *input)
{
    struct view_state *state = pane->state;
    const ptrdiff_t selected = table_selected(&pane->table);
    if (input->action != ACTION_ENTER || selected < 0)
        return false;
    reading_open(state, ((struct diagnoses *)pane)->rows.items[selected].diagnosis);
    return true;
}

const struct pane_kind diagnoses_pane = {
    .size = sizeof(struct diagnoses),
    .hints = {{ACTION_ENTER, "see the evidence"}},
    .load = load,
    .unload = unload,
    .draw = draw,
    .read = read_cell,
    .input = input,
};
