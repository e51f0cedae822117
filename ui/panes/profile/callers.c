/* The callers, or the callees, of one function. */

#include "model/query/function_names.h"
#include "model/query/function_profile.h"
#include "ui/views/pane.h"
#include "ui/widgets/draw.h"

enum {
    COLUMN_PART,
    COLUMN_BAR,
    COLUMN_WHOLE,
    COLUMN_NAME,
    COLUMN_MODULE,
};

static const struct column_def defs[] = {
    [COLUMN_PART] = {"share", "SHARE", COLUMN_NUMBER, 6, 0, false},
    [COLUMN_BAR] = {"bar", "", COLUMN_TEXT, 10, 2, false},
    [COLUMN_WHOLE] = {"whole", "OVERALL", COLUMN_NUMBER, 8, 1, false},
    [COLUMN_NAME] = {"symbol", "FUNCTION", COLUMN_SYMBOL, 24, 0, true},
    [COLUMN_MODULE] = {"module", "MODULE", COLUMN_TEXT, 18, 3, false},
};

extern const struct pane_kind callers_pane;

struct relatives {
    struct pane pane;
    struct neighbors neighbors;
    const struct neighbor *rows;
};

static void set_title(struct pane *pane, const struct function *function)
{
    struct buffer title = {0};
    buffer_add_text(&title, pane->kind == &callers_pane ? "Callers" : "Callees");
    if (function) {
        buffer_add_text(&title, " of ");
        fit_symbol(&title, function_label(pane->state->snapshot, function), TITLE_NAME_WIDTH,
                   false);
    }
    pane_set_title(pane, buffer_text(&title), true);
    buffer_free(&title);
}

static void load(struct pane *pane)
{
    struct relatives *relatives = (struct relatives *)pane;
    const struct view_state *state = pane->state;
    const bool callers = pane->kind == &callers_pane;
    struct query query = state_query(state, FILTER_NONE);
    query.source = state->location.view->id == VIEW_CALLERS ? state->location.source : SOURCE_CPU;
    set_title(pane, snapshot_function(state->snapshot, pane->function));
    if (!pane_require_stacks(pane, query.source))
        return;
    struct neighbors *found = &relatives->neighbors;
    *found = neighbors_of(state->snapshot, &query, pane->function);
    relatives->rows = callers ? found->callers : found->callees;
    table_add_columns(&pane->table, defs, COUNT_OF(defs), 0);
    for (size_t i = 0; i < (callers ? found->caller_count : found->callee_count); i++)
        table_add_row(&pane->table, relatives->rows[i].function->id, i, false);
    const double weight = callers ? found->total : found->self;
    pane_set_note(pane, "%s %s%s%s", callers ? "total" : "self",
                  query.source == SOURCE_WAITS && snapshot_estimates_waits(state->snapshot) ? "~"
                                                                                            : "",
                  format_percent(100 * weight / found->totals.weight).text,
                  query.source == SOURCE_WAITS ? " of waiting" : "");
    if (!(found->total > 0))
        pane_set_empty(pane, "No samples", "");
    else if (!pane->table.rows.count)
        pane_set_empty(pane, callers ? "No caller was seen" : "No callee was seen", "");
}

static void unload(struct pane *pane)
{
    neighbors_free(&((struct relatives *)pane)->neighbors);
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct relatives *relatives = owner;
    const struct neighbor *row = &relatives->rows[index];
    const double whole = 100 * row->weight / relatives->neighbors.totals.weight;
    switch (column->index) {
    case COLUMN_PART:
        cell_set_figure(cell, row->percent, format_percent(row->percent));
        break;
    case COLUMN_BAR:
        cell_set_bar(cell, row->percent / 100, heat_role(whole / 100));
        break;
    case COLUMN_WHOLE:
        cell_set_figure(cell, whole, format_percent(whole));
        break;
    case COLUMN_NAME:
        cell_set_text(cell,
                      function_label(((const struct pane *)owner)->state->snapshot, row->function),
                      function_role(row->function));
        break;
    default:
        cell_set_text(cell, row->function->inlined ? "(inlined)" : row->function->module->name,
                      ROLE_FAINT);
    }
}

static const struct function *function_at(const struct pane *pane, size_t index)
{
    return ((const struct relatives *)pane)->rows[index].function;
}

static bool input(struct pane *pane, const struct input *input)
{
    const struct function *function = pane_selected_function(pane);
    if (input->action != ACTION_ENTER || !function)
        return false;
    state_open(pane->state, VIEW_CALLERS, function->id);
    return true;
}

#define NEIGHBORS_PANE                                                                             \
    .size = sizeof(struct relatives), .follows_function = true, .sort = "share", .load = load,     \
    .unload = unload, .read = read_cell, .input = input, .function = function_at,                  \
    .hints = {{ACTION_ENTER, "follow"}, {ACTION_ANNOTATE, "annotate"}}

const struct pane_kind callers_pane = {NEIGHBORS_PANE};
const struct pane_kind callees_pane = {NEIGHBORS_PANE};
