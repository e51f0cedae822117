/* The call tree, top-down or bottom-up. Heavy branches start unfolded. */

#include <string.h>

#include "base/map.h"
#include "base/text/text.h"
#include "model/compare/diff_tree.h"
#include "model/query/function_names.h"
#include "ui/views/pane.h"
#include "ui/widgets/draw.h"

enum {
    COLUMN_TOTAL,
    COLUMN_BAR,
    COLUMN_CHANGE,
    COLUMN_SELF,
    COLUMN_NAME,
    COLUMN_MODULE,
};

static const struct column_def defs[] = {
    [COLUMN_TOTAL] = {"total", "TOTAL", COLUMN_NUMBER, 6, 0, false},
    [COLUMN_BAR] = {"bar", "", COLUMN_TEXT, 10, 3, false},
    [COLUMN_CHANGE] = {CHANGE_COLUMN_NAME, "CHANGE", COLUMN_NUMBER, 8, 0, false},
    [COLUMN_SELF] = {"self", "SELF", COLUMN_NUMBER, 6, 0, false},
    [COLUMN_NAME] = {"symbol", "FUNCTION", COLUMN_SYMBOL, 48, 0, true},
    [COLUMN_MODULE] = {"module", "MODULE", COLUMN_TEXT, 14, 2, false},
};

enum fold {
    FOLD_UNSET,
    FOLD_OPEN,
    FOLD_CLOSED,
};

enum {
    NAME_ROOM = 28, /* what indentation leaves to a name */
    WIDE_INDENT_ROOM = 40,
    C_START_FRAMES = 3, /* _start, and two in libc, which may have no names */
};

struct tree {
    struct pane pane;
    struct call_tree calls;
    struct diff_row *changes; /* for each node, against a baseline; or NULL */
    size_t *entries;          /* for each node, where its root's row skips to; or 0 */
    enum tree_direction direction;
    struct map folds[2]; /* for each direction, a node's key to what the user chose */
};

static bool has_children(const struct tree *tree, size_t index)
{
    return tree->calls.nodes[index].end > index + 1;
}

static bool has_changed(const struct tree *tree, size_t index)
{
    return tree->changes && tree->changes[index].significant;
}

static bool is_open(const struct tree *tree, size_t index)
{
    static const double heavy = 0.05;
    const struct tree_node *node = &tree->calls.nodes[index];
    const uint64_t fold = map_get(&tree->folds[tree->direction], node->key);
    if (fold != FOLD_UNSET)
        return fold == FOLD_OPEN;
    /* A long way down through the kernel would push the program's own code off the screen. */
    const struct function *above = tree->calls.nodes[node->parent].function;
    const bool enters_kernel = node->function->module->kernel && above && !above->module->kernel;
    if (enters_kernel && !tree->pane.state->filters[FILTER_FUNCTIONS][0])
        return false;
    if (tree->direction == TREE_BOTTOM_UP && node->depth == 1)
        return false;
    const size_t whole = tree->direction == TREE_BOTTOM_UP ? node->parent : 0;
    return has_changed(tree, index) || node->total >= heavy * tree->calls.nodes[whole].total;
}

/* Whether this node and the lighter ones after it hide behind one row, until that is opened. */
static bool starts_remainder(const struct tree *tree, size_t index)
{
    static const double light = 0.01;
    const struct tree_node *node = &tree->calls.nodes[index];
    const struct tree_node *parent = &tree->calls.nodes[node->parent];
    return node->parent && node->end < parent->end && index > node->parent + 1 &&
           !has_changed(tree, index) && node->total < light * tree->calls.nodes[0].total &&
           map_get(&tree->folds[tree->direction], parent->key) != FOLD_OPEN;
}

static bool is_rust_library(const struct function *function)
{
    const char *name = function->name + strspn(function->name, "<&");
    name += text_starts_with(name, "dyn ") ? strlen("dyn ") : 0;
    return text_starts_with(name, "std::") || text_starts_with(name, "core::") ||
           text_starts_with(name, "alloc::") || strstr(function->file, "library/core/src/");
}

/* `callee` tells Rust's generated main from a program's own. */
static bool is_start_up(const struct tree_node *node, const struct function *callee)
{
    const struct function *function = node->function;
    if (function->nameless)
        return node->depth <= C_START_FRAMES;
    if (strcmp(function->name, "main") == 0)
        return text_starts_with(callee->name, "std::rt::");
    return function->origin == ORIGIN_SYSTEM || function->origin == ORIGIN_RUNTIME ||
           is_rust_library(function) || strcmp(function->name, "_start") == 0;
}

/* The program's first function under a root, if only a long run of start-up frames leads there,
 * and the user has not opened them. Else 0. */
static size_t find_entry(const struct tree *tree, size_t root)
{
    static const double nearly_all = 0.98;
    const struct tree_node *nodes = tree->calls.nodes;
    if (tree->direction != TREE_TOP_DOWN || map_get(&tree->folds[TREE_TOP_DOWN], nodes[root].key))
        return 0;
    size_t at = root;
    while (has_children(tree, at) && nodes[at + 1].total >= nearly_all * nodes[root].total &&
           is_start_up(&nodes[at], nodes[at + 1].function))
        at++;
    const struct function *first = nodes[at].function;
    return at > root + C_START_FRAMES && first->origin == ORIGIN_PROGRAM && !is_rust_library(first)
               ? at
               : 0;
}

static bool is_start_up_row(const struct tree *tree, size_t index)
{
    return tree->entries[index] > index;
}

/* The depth as drawn, at which start-up frames count as one. */
static int shown_depth(const struct tree *tree, size_t index)
{
    const struct tree_node *nodes = tree->calls.nodes;
    const size_t entry = tree->entries[index];
    const int skipped = entry && entry <= index ? (int)nodes[entry].depth - 2 : 0;
    return (int)nodes[index].depth - skipped;
}

static void load_rows(struct tree *tree)
{
    const struct tree_node *nodes = tree->calls.nodes;
    tree->entries = xcalloc(tree->calls.count + 1, sizeof(*tree->entries));
    for (size_t root = 1; root < tree->calls.count; root = nodes[root].end) {
        const size_t entry = find_entry(tree, root);
        for (size_t i = root; entry && i < nodes[root].end; i++)
            tree->entries[i] = entry;
        if (entry)
            table_add_row(&tree->pane.table, nodes[root].key, root, false);
        for (size_t i = entry ? entry : root; i < nodes[entry ? entry : root].end;) {
            table_add_row(&tree->pane.table, nodes[i].key, i, false);
            if (starts_remainder(tree, i))
                i = nodes[nodes[i].parent].end;
            else
                i = is_open(tree, i) ? i + 1 : nodes[i].end;
        }
    }
}

/* The weight of a node and of the siblings after it. */
static double remainder_weight(const struct tree *tree, size_t index, size_t *count)
{
    const struct tree_node *nodes = tree->calls.nodes;
    double weight = 0;
    *count = 0;
    for (size_t i = index; i < nodes[nodes[index].parent].end; i = nodes[i].end, ++*count)
        weight += nodes[i].total;
    return weight;
}

static void load(struct pane *pane)
{
    struct tree *tree = (struct tree *)pane;
    const struct view_state *state = pane->state;
    struct query query = state_query(state, FILTER_FUNCTIONS);
    query.source = state->source;
    pane_set_title(pane, tree->direction == TREE_TOP_DOWN ? "Top-down tree" : "Bottom-up tree",
                   true);
    if (!pane_require_stacks(pane, query.source))
        return;
    const struct diff_tree built = diff_tree_build(state_diff(pane->state), state->snapshot, &query,
                                                   tree->direction, DIFF_TREE_WITH_VANISHED);
    tree->calls = built.tree;
    tree->changes = built.changes;
    table_add_columns(&pane->table, defs, COUNT_OF(defs), tree->changes ? 0 : 1U << COLUMN_CHANGE);
    load_rows(tree);
    pane_note_weight(pane, &query, &tree->calls.totals);
    if (built.obstacle)
        pane_set_note(pane, "%s", built.obstacle);
    if (!pane->table.rows.count)
        pane_explain_no_samples(pane, &tree->calls.totals);
}

static void unload(struct pane *pane)
{
    struct tree *tree = (struct tree *)pane;
    call_tree_free(&tree->calls);
    free(tree->changes);
    free(tree->entries);
    tree->changes = NULL;
    tree->entries = NULL;
}

static void destroy(struct pane *pane)
{
    struct tree *tree = (struct tree *)pane;
    for (size_t i = 0; i < COUNT_OF(tree->folds); i++)
        map_free(&tree->folds[i]);
}

/* The whole tree slides left as far as the selected row needs. */
static void paint_name(struct canvas *canvas, struct rect area, const struct table_cell *cell)
{
    const struct tree *tree = cell->subject;
    const size_t index = (size_t)cell->value;
    const struct tree_node *node = &tree->calls.nodes[index];
    const int selected_depth = shown_depth(tree, (size_t)table_selected(&tree->pane.table));
    const int most = int_max(0, area.width - NAME_ROOM);
    const int step = most >= WIDE_INDENT_ROOM ? 2 : 1;
    const int indent =
        step * (shown_depth(tree, index) - 1) - int_max(0, step * selected_depth - most * 2 / 3);
    rect_take_left(&area, int_min(indent, most));
    const char *fold = is_open(tree, index) ? "▾ " : "▸ ";
    if (indent < 0 || indent > most)
        canvas_printf(canvas, &area, ROLE_FAINT, "%u", node->depth);
    if (is_start_up_row(tree, index)) {
        canvas_printf(canvas, &area, ROLE_FAINT, "▸ %zu start-up frames",
                      tree->entries[index] - index);
        return;
    }
    if (starts_remainder(tree, index)) {
        size_t count;
        remainder_weight(tree, index, &count);
        canvas_printf(canvas, &area, ROLE_FAINT, "▸ %zu more, each under 1%%", count);
        return;
    }
    canvas_write(canvas, &area, ROLE_ACCENT, has_children(tree, index) ? fold : "  ");
    draw_name(canvas, &area, function_role(node->function),
              function_label(tree->pane.state->snapshot, node->function));
    if (node->function->inlined)
        canvas_write(canvas, &area, ROLE_FAINT, " (inlined)");
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct tree *tree = owner;
    const struct tree_node *node = &tree->calls.nodes[index];
    const bool remainder = starts_remainder(tree, index);
    if ((remainder || is_start_up_row(tree, index)) &&
        (column->index == COLUMN_SELF || column->index == COLUMN_CHANGE ||
         column->index == COLUMN_MODULE))
        return;
    size_t count;
    const double total = remainder ? remainder_weight(tree, index, &count) : node->total;
    const double weight = column->index == COLUMN_SELF ? node->self : total;
    const double share = weight / tree->calls.totals.weight;
    if (column->index == COLUMN_BAR) {
        cell_set_bar(cell, share, heat_role(share));
    } else if (column->index == COLUMN_CHANGE) {
        cell_set_diff(cell, &tree->changes[index]);
    } else if (column->index == COLUMN_NAME) {
        cell->value = (double)index;
        cell->subject = tree;
        cell->paint = paint_name;
    } else if (column->index == COLUMN_MODULE) {
        cell_set_text(cell, node->function->module->name, ROLE_FAINT);
    } else if (weight > 0) {
        cell_set_figure(cell, share, format_percent(100 * share));
    }
}

static const struct function *function_at(const struct pane *pane, size_t index)
{
    const struct tree *tree = (const struct tree *)pane;
    return starts_remainder(tree, index) ? NULL : tree->calls.nodes[index].function;
}

static void fold(struct tree *tree, size_t index, bool open)
{
    table_select(&tree->pane.table, tree->pane.table.cursor);
    map_put(&tree->folds[tree->direction], tree->calls.nodes[index].key,
            open ? FOLD_OPEN : FOLD_CLOSED);
    pane_invalidate(&tree->pane);
}

static void select_parent(struct tree *tree, size_t index)
{
    struct table *table = &tree->pane.table;
    vec_each (row, &table->rows)
        if (row->index <= tree->calls.nodes[index].parent &&
            tree->calls.nodes[row->index].end > index)
            table_select(table, (int)(row - table->rows.items));
}

static bool input(struct pane *pane, const struct input *input)
{
    struct tree *tree = (struct tree *)pane;
    if (input->action == ACTION_VARIANT) {
        tree->direction = tree->direction == TREE_TOP_DOWN ? TREE_BOTTOM_UP : TREE_TOP_DOWN;
        pane->table.pinned = false;
        pane_invalidate(pane);
        return true;
    }
    const ptrdiff_t selected = table_selected(&pane->table);
    if (selected < 0)
        return false;
    const size_t index = (size_t)selected;
    const bool remainder = starts_remainder(tree, index);
    const bool open = !remainder && !is_start_up_row(tree, index) && has_children(tree, index) &&
                      is_open(tree, index);
    if (remainder && (input->action == ACTION_RIGHT || input->action == ACTION_ENTER))
        fold(tree, tree->calls.nodes[index].parent, true);
    else if (input->action == ACTION_LEFT && !open)
        select_parent(tree, index);
    else if (input->action == ACTION_RIGHT && open)
        table_select(&pane->table, pane->table.cursor + 1);
    else if (input->action == ACTION_ENTER && !has_children(tree, index))
        pane_annotate(pane);
    else if (input->action == ACTION_LEFT || input->action == ACTION_RIGHT ||
             input->action == ACTION_ENTER)
        fold(tree, index, !open);
    else
        return false;
    return true;
}

static const struct function *container_at(const struct pane *pane, size_t index)
{
    const struct tree *tree = (const struct tree *)pane;
    return tree_container(&tree->calls, tree->direction, index);
}

const struct pane_kind tree_pane = {
    .size = sizeof(struct tree),
    .filter = FILTER_FUNCTIONS,
    .hints = {{ACTION_ENTER, "fold"},
              {ACTION_VARIANT, "invert"},
              {ACTION_WEIGHT, "cpu/waits"},
              {ACTION_FILTER, "filter"},
              {ACTION_ANNOTATE, "annotate"},
              {ACTION_CALLERS, "callers"}},
    .load = load,
    .unload = unload,
    .destroy = destroy,
    .read = read_cell,
    .input = input,
    .function = function_at,
    .container = container_at,
};
