/* The hot functions, or the hot modules, with their own counters. */
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "base/text/text.h"
#include "model/query/function_names.h"
#include "ui/views/pane.h"
#include "ui/widgets/draw.h"
#include "ui/widgets/value_marks.h"

enum {
    COLUMN_BAR,
    COLUMN_CHANGE,
};

static const struct column_def defs[] = {
    [COLUMN_BAR] = {"bar", "", COLUMN_TEXT, 12, 1, false},
    [COLUMN_CHANGE] = {CHANGE_COLUMN_NAME, "CHANGE", COLUMN_NUMBER, 8, 0, false},
};

enum {
    MOST_STRETCH = 100,
    MOST_COLUMNS_WITH_FULL_BAR = 6,
};

#define VANISHED_PLACE_PERCENT 0.999

struct functions {
    struct pane pane;
    struct symbol_table symbols;
    struct map changes;              /* a row's id to its diff_row */
    VEC(struct symbol_row) vanished; /* listed after `symbols`; their shares only sort them */
    uint32_t module;                 /* drilled into from the table of modules, or 0 */
    bool inlined;                    /* inlined functions bear their own cost */
    char advice[PANE_TEXT_SIZE];
};

static bool lists_modules(const struct functions *functions)
{
    return functions->pane.state->by_module && !functions->module;
}

static const struct symbol_row *symbol_at(const struct functions *functions, size_t index)
{
    const size_t count = functions->symbols.count;
    return index < count ? &functions->symbols.rows[index]
                         : &functions->vanished.items[index - count];
}

static uint32_t row_id(const struct symbol_row *row)
{
    return row->function ? row->function->id : row->module->id;
}

static uint64_t name_key(const char *name, const char *module)
{
    return hash_bytes(name, strlen(name)) ^ hash_number(hash_bytes(module, strlen(module)));
}

/* What mattered in the baseline and costs nothing now keeps a row, to say so. It sorts just after
 * the rows that matter now: by its cost it would be lost at the end, and by its old one it would
 * top the hottest. */
static void load_vanished(struct functions *functions, const struct diff *diff,
                          const struct diff_rows *changes)
{
    struct map gone = {0};
    struct map listed = {0};
    for (struct diff_row *row = changes->rows; row < changes->rows + changes->count; row++)
        if (!row->function && row->significant)
            map_put_pointer(&gone, name_key(row->name, row->module), row);
    for (size_t i = 0; i < functions->symbols.count; i++)
        map_put(&listed, row_id(&functions->symbols.rows[i]), 1);
    const struct query query = state_query(functions->pane.state, FILTER_FUNCTIONS);
    struct symbol_table before =
        (lists_modules(functions) ? flat_profile_by_module : flat_profile_by_function)(diff->before,
                                                                                       &query);
    for (size_t i = 0; i < before.count; i++) {
        const struct symbol_row *row = &before.rows[i];
        const char *name =
            row->function ? function_label(diff->before, row->function) : row->module->path;
        void *change = map_get_pointer(&gone, name_key(name, row->module->path));
        if (!change || map_get_pointer(&functions->changes, row_id(row)))
            continue;
        map_put_pointer(&functions->changes, row_id(row), change);
        if (!map_get(&listed, row_id(row)))
            vec_push(&functions->vanished,
                     (struct symbol_row){.function = row->function,
                                         .module = row->module,
                                         .self_percent = VANISHED_PLACE_PERCENT,
                                         .total_percent = VANISHED_PLACE_PERCENT});
    }
    symbol_table_free(&before);
    map_free(&listed);
    map_free(&gone);
}

static void load_changes(struct functions *functions)
{
    const struct diff *diff = state_diff(functions->pane.state);
    /* A diff counts inlined code for the function around it. */
    if (!diff || diff->notice || (functions->inlined && !lists_modules(functions)))
        return;
    const struct diff_rows *changes = lists_modules(functions) ? &diff->modules : &diff->symbols;
    table_insert_column(&functions->pane.table, 1, &defs[COLUMN_CHANGE], COLUMN_CHANGE);
    for (size_t i = 0; i < changes->count; i++)
        if (changes->rows[i].function)
            map_put_pointer(&functions->changes, changes->rows[i].function, &changes->rows[i]);
    load_vanished(functions, diff, changes);
}

static void load_note(struct pane *pane, const struct query_totals *totals)
{
    const struct snapshot *snapshot = pane->state->snapshot;
    const struct sampling_figures *sampling = &snapshot->sampling[SPAN_TOTAL];
    const struct diff *diff = state_diff(pane->state);
    struct buffer note = {0};
    if (sampling->lost || sampling->dropped)
        buffer_printf(&note, "%s lost · ",
                      format_count((double)(sampling->lost + sampling->dropped)).text);
    if (diff && diff->notice)
        buffer_printf(&note, "%s · ", diff->notice);
    /* The end of a long note is dropped, and which clock is sampled matters least. */
    const char *no_pmu = snapshot_notice(snapshot, "hardware") ? " · no hardware counters" : "";
    const bool plain_clock =
        snapshot->leading->unit.kind == UNIT_NS && !snapshot->samples_user_only;
    buffer_printf(&note, "%s%s · %s%s%s%s", pane_count_samples(pane, totals->samples).text,
                  plain_clock ? no_pmu : "", snapshot->leading->name,
                  snapshot->sample_precision ? ", precise" : "",
                  snapshot->samples_user_only ? ", user mode only" : "", plain_clock ? "" : no_pmu);
    if (snapshot->sample_frequency)
        buffer_printf(&note, " · %.0f Hz", (double)snapshot->sample_frequency);
    else
        buffer_printf(&note, " · every %s", format_count((double)snapshot->sample_period).text);
    pane_set_note(pane, "%s", buffer_text(&note));
    buffer_free(&note);
}

static void load_rows(struct functions *functions)
{
    struct pane *pane = &functions->pane;
    const char *module = NULL;
    for (size_t i = 0; i < functions->symbols.count + functions->vanished.count; i++) {
        const struct symbol_row *row = symbol_at(functions, i);
        if (functions->module && row->module->id != functions->module)
            continue;
        module = row->module->name;
        table_add_row(&pane->table, row_id(row), i, false);
    }
    char title[PANE_TEXT_SIZE];
    snprintf(title, sizeof(title), "Functions of %s", module ? module : "a module");
    if (functions->module)
        pane_set_title(pane, title, true);
    else
        pane_set_title(pane,
                       lists_modules(functions) ? "Modules"
                       : functions->inlined     ? "Functions, inlined apart"
                                                : "Functions",
                       true);
}

static void load(struct pane *pane)
{
    struct functions *functions = (struct functions *)pane;
    const struct view_state *state = pane->state;
    pane_set_title(pane, "Functions", true);
    if (!pane_require_samples(pane))
        return;
    if (!state->by_module)
        functions->module = 0;
    const bool modules = lists_modules(functions);
    struct query query = state_query(state, FILTER_FUNCTIONS);
    query.inlined = functions->inlined;
    functions->symbols =
        (modules ? flat_profile_by_module : flat_profile_by_function)(state->snapshot, &query);
    columns_of(&pane->table.columns, state->snapshot, modules ? TABLE_MODULES : TABLE_SYMBOLS,
               state->span);
    pane->table.most_stretch = MOST_STRETCH;
    load_changes(functions);
    struct column_def bar = defs[COLUMN_BAR];
    if (pane->table.columns.count > MOST_COLUMNS_WITH_FULL_BAR)
        bar.width /= 2;
    table_insert_column(&pane->table, 1, &bar, COLUMN_BAR);
    if (!columns_find(&pane->table.columns, pane->table.sort))
        table_set_sort(&pane->table, columns_default_sort(TABLE_SYMBOLS));
    load_rows(functions);
    load_note(pane, &functions->symbols.totals);
    if (!pane->table.rows.count && !pane_explain_no_samples(pane, &functions->symbols.totals) &&
        state->snapshot->elapsed_s > 1) {
        snprintf(functions->advice, sizeof(functions->advice),
                 "%c shows what threads are waiting for.", state_find_view(state, VIEW_WAITS)->key);
        pane_set_empty(pane, "No samples: idle, or the sampled event is not occurring",
                       functions->advice);
    }
}

static void unload(struct pane *pane)
{
    struct functions *functions = (struct functions *)pane;
    symbol_table_free(&functions->symbols);
    map_free(&functions->changes);
    vec_free(&functions->vanished);
}

static void read_vanished(const struct view_state *state, const struct symbol_row *was,
                          const struct column *column, struct table_cell *cell)
{
    const struct symbol_row nothing = {.function = was->function, .module = was->module};
    const struct row row = {.snapshot = state->snapshot,
                            .span = state->span,
                            .symbol = cell->value_only ? was : &nothing};
    if (column->source && column_name_is_fixed(column->name))
        cell_set_shared(cell, column, &row);
    cell->role = ROLE_FAINT;
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct functions *functions = owner;
    const struct view_state *state = functions->pane.state;
    const struct symbol_row *symbol = symbol_at(functions, index);
    if (!column->source && column->index == COLUMN_CHANGE) {
        cell_set_diff(cell, map_get_pointer(&functions->changes, row_id(symbol)));
        return;
    }
    if (index >= functions->symbols.count) {
        read_vanished(state, symbol, column, cell);
        return;
    }
    if (!column->source) {
        cell_set_bar(cell, symbol->self / functions->symbols.rows[0].self,
                     heat_role(symbol->self_percent / 100));
        return;
    }
    const struct row row = {.snapshot = state->snapshot, .span = state->span, .symbol = symbol};
    cell_set_shared(cell, column, &row);
    cell->mark = symbol_mark(symbol, column);
    if (column->style == COLUMN_SYMBOL && symbol->function)
        cell->role = function_role(symbol->function);
    else if (column_subject_of(column) == SUBJECT_MODULE && symbol->module->kernel)
        cell->role = ROLE_KERNEL;
    else if (column_subject_of(column) == SUBJECT_MODULE && symbol->function)
        cell->role = ROLE_FAINT;
}

static const struct function *function_at(const struct pane *pane, size_t index)
{
    return symbol_at((const struct functions *)pane, index)->function;
}

static void describe(const struct pane *pane, size_t index, struct buffer *out)
{
    const struct symbol_row *row = symbol_at((const struct functions *)pane, index);
    if (row->function) {
        text_add_printable(out, row->function->name);
        buffer_add_text(out, row->function->inlined ? " (inlined)" : "");
        buffer_add_text(out, *row->function->file ? " · " : "");
        text_add_printable(out, row->function->file);
        if (row->function->line)
            buffer_printf(out, ":%u", row->function->line);
        buffer_add_text(out, "\n");
    }
    text_add_printable(out, row->module->path);
    if (!(row->self_margin > 0))
        return;
    add_figure_with_margin(out, " · SELF", row->self_percent, row->self_margin, METRIC_PERCENT);
    const struct snapshot *snapshot = pane->state->snapshot;
    for (size_t i = 0; i < snapshot->function_metric_count; i++) {
        if (isnan(row->metrics[i]))
            continue;
        buffer_add_text(out, " · ");
        add_figure_with_margin(out, snapshot->function_metrics[i].label, row->metrics[i],
                               row->metric_margins[i], snapshot->function_metrics[i].unit);
    }
}

static void enter_module(struct functions *functions, uint32_t module)
{
    functions->module = module;
    functions->pane.table.pinned = false;
    pane_invalidate(&functions->pane);
}

/* Inlined frames come only with call graphs. */
static void toggle_inlined(struct functions *functions)
{
    struct view_state *state = functions->pane.state;
    const uint32_t request = 1U << REQUEST_CALL_GRAPH;
    const bool graphs =
        (state->snapshot->call_graph != CALL_GRAPH_NONE) != !!(state->switched & request);
    if (!functions->inlined && !graphs) {
        if (!state_request(state, REQUEST_CALL_GRAPH, "", CALL_GRAPH_AUTO))
            return;
        state->switched ^= request;
        state_say(state, "Call graphs on: new samples show inlined functions");
    }
    functions->inlined = !functions->inlined;
    functions->pane.table.pinned = false;
    pane_invalidate(&functions->pane);
}

static bool input(struct pane *pane, const struct input *input)
{
    struct functions *functions = (struct functions *)pane;
    const ptrdiff_t selected = table_selected(&pane->table);
    if (input->action == ACTION_BACK && functions->module) {
        enter_module(functions, 0);
        return true;
    }
    if (input->action == ACTION_VARIANT) {
        toggle_inlined(functions);
        return true;
    }
    if (input->action != ACTION_ENTER || selected < 0)
        return false;
    const struct symbol_row *row = symbol_at(functions, (size_t)selected);
    const bool graphs = pane->state->snapshot->call_graph != CALL_GRAPH_NONE;
    if (row->function)
        state_open(pane->state, graphs ? VIEW_CALLERS : VIEW_ANNOTATE, row->function->id);
    else
        enter_module(functions, row->module->id);
    return true;
}

const struct pane_kind functions_pane = {
    .size = sizeof(struct functions),
    .filter = FILTER_FUNCTIONS,
    .sort = "",
    .hints = {{ACTION_ANNOTATE, "annotate"},
              {ACTION_CALLERS, "callers"},
              {ACTION_FILTER, "filter"},
              {ACTION_SORT_RIGHT, "sort"},
              {ACTION_MODULES, "modules"},
              {ACTION_VARIANT, "inlined"},
              {ACTION_SAMPLED_EVENT, "sample"},
              {ACTION_COLUMNS, "columns"}},
    .load = load,
    .unload = unload,
    .read = read_cell,
    .input = input,
    .describe = describe,
    .function = function_at,
};
