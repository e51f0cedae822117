/* The flame graph: callers below, callees above, width for cost. */
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "model/compare/diff_tree.h"
#include "model/query/function_names.h"
#include "ui/views/pane.h"
#include "ui/widgets/draw.h"

/* The table is never drawn. Its one row is the selected frame, for the keys that need one. */
struct flame {
    struct pane pane;
    struct call_tree calls;
    struct diff_row *changes; /* for each node, against a baseline; or NULL */
    enum tree_direction direction;
    bool chosen; /* until the user chooses a frame, the selection is the hottest tip */
    uint64_t selected_key;
    uint64_t zoom_key;
    size_t selected;
    size_t zoom;
    int floor; /* the depth of the lowest row */
    struct rect area;
};

static bool matches(const struct flame *flame, size_t index)
{
    const struct view_state *state = flame->pane.state;
    const struct function *function = flame->calls.nodes[index].function;
    return function && state->filters[FILTER_FUNCTIONS][0] &&
           state_accepts(state, FILTER_FUNCTIONS, function->name);
}

static bool holds(const struct flame *flame, size_t outer, size_t inner)
{
    return inner >= outer && inner < flame->calls.nodes[outer].end;
}

/* 0 if it has no children. */
static size_t heaviest_child(const struct flame *flame, size_t index)
{
    const struct tree_node *nodes = flame->calls.nodes;
    size_t best = 0;
    for (size_t child = index + 1; child < nodes[index].end; child = nodes[child].end)
        if (!best || nodes[child].total > nodes[best].total)
            best = child;
    return best;
}

static size_t hottest_tip(const struct flame *flame)
{
    const struct tree_node *nodes = flame->calls.nodes;
    size_t tip = flame->zoom;
    for (size_t child = heaviest_child(flame, tip); child; child = heaviest_child(flame, tip)) {
        const bool enters_kernel = tip && nodes[child].function->module->kernel;
        if (nodes[child].total < nodes[tip].self || enters_kernel)
            break;
        tip = child;
    }
    while (tip != flame->zoom && nodes[tip].function->inlined)
        tip = nodes[tip].parent;
    return tip;
}

static void set_selection(struct flame *flame, size_t index)
{
    flame->selected = index;
    flame->selected_key = flame->calls.nodes[index].key;
    flame->pane.table.rows.count = 0;
    table_add_row(&flame->pane.table, 0, index, false);
}

static void note_matches(struct flame *flame)
{
    double weight = 0;
    for (size_t i = 0; i < flame->calls.count;) {
        const bool found = matches(flame, i);
        weight += found ? flame->calls.nodes[i].total : 0;
        i = found ? flame->calls.nodes[i].end : i + 1;
    }
    pane_set_note(&flame->pane, "%s matches · n next",
                  format_percent(100 * weight / flame->calls.totals.weight).text);
}

static size_t find_or_root(const struct flame *flame, uint64_t key)
{
    const ptrdiff_t index = call_tree_find(&flame->calls, key);
    return index < 0 ? 0 : (size_t)index;
}

static void load(struct pane *pane)
{
    struct flame *flame = (struct flame *)pane;
    const struct view_state *state = pane->state;
    struct query query = state_query(state, FILTER_NONE);
    query.source = state->source;
    pane_set_title(pane, flame->direction == TREE_TOP_DOWN ? "Flame graph" : "Inverted flame graph",
                   true);
    if (!pane_require_stacks(pane, query.source))
        return;
    const struct diff_tree built = diff_tree_build(state_diff(pane->state), state->snapshot, &query,
                                                   flame->direction, DIFF_TREE_NEW);
    flame->calls = built.tree;
    flame->changes = built.changes;
    pane_note_weight(pane, &query, &flame->calls.totals);
    if (built.obstacle || built.changes)
        pane_set_note(pane, "%s",
                      built.obstacle ? built.obstacle
                                     : "against the baseline: + red costs more, - blue less");
    if (flame->calls.count < 2) {
        pane_explain_no_samples(pane, &flame->calls.totals);
        return;
    }
    flame->zoom = find_or_root(flame, flame->zoom_key);
    const size_t kept = flame->chosen ? find_or_root(flame, flame->selected_key) : 0;
    const bool lost = flame->calls.nodes[kept].key != flame->selected_key;
    set_selection(flame, flame->chosen && !lost ? kept : hottest_tip(flame));
    if (state->filters[FILTER_FUNCTIONS][0])
        note_matches(flame);
}

static void unload(struct pane *pane)
{
    struct flame *flame = (struct flame *)pane;
    call_tree_free(&flame->calls);
    free(flame->changes);
    flame->changes = NULL;
}

/* Where a frame is drawn, which may be above or below the area. Empty if it is out of the zoom. */
static struct rect frame_area(const struct flame *flame, size_t index)
{
    const struct tree_node *node = &flame->calls.nodes[index];
    const struct tree_node *zoom = &flame->calls.nodes[flame->zoom];
    struct rect area = flame->area;
    area.y += area.height - 1 - ((int)node->depth - flame->floor);
    area.height = 1;
    if (holds(flame, index, flame->zoom))
        return area;
    if (!holds(flame, flame->zoom, index) || !(zoom->total > 0))
        return (struct rect){0};
    const double scale = area.width / zoom->total;
    const int left = (int)lround((node->offset - zoom->offset) * scale);
    const int right = (int)lround((node->offset + node->total - zoom->offset) * scale);
    rect_take_left(&area, left);
    return rect_take_left(&area, right - left);
}

static enum role change_role(const struct diff_row *change)
{
    return !change->significant             ? ROLE_FLAME_SAME
           : change->after > change->before ? ROLE_FLAME_MORE
                                            : ROLE_FLAME_LESS;
}

static enum role frame_role(const struct flame *flame, size_t index, bool focused)
{
    const struct function *function = flame->calls.nodes[index].function;
    if (focused && index == flame->selected)
        return ROLE_FLAME_SELECTED;
    if (matches(flame, index))
        return ROLE_FLAME_MATCH;
    if (!function || (index != flame->zoom && holds(flame, index, flame->zoom)))
        return ROLE_HEADING;
    if (flame->changes)
        return change_role(&flame->changes[index]);
    if (function->module->kernel)
        return flame->calls.nodes[index].depth % 2 ? ROLE_FLAME_KERNEL : ROLE_FLAME_KERNEL_OTHER;
    return ROLE_FLAME + hash_bytes(function->name, strlen(function->name)) % FLAME_SHADES;
}

static const char *frame_name(const struct flame *flame, size_t index)
{
    const struct function *function = flame->calls.nodes[index].function;
    return function ? function_label(flame->pane.state->snapshot, function) : "all";
}

static void draw_frame(const struct flame *flame, struct canvas *canvas, struct rect area,
                       size_t index, bool focused)
{
    const enum role role = frame_role(flame, index, focused);
    canvas_fill(canvas, area, canvas->colored ? " " : "─", role);
    canvas_write(canvas, &area, role, "▏");
    /* The sign serves a terminal without colours. */
    if (flame->changes && flame->changes[index].significant)
        canvas_write(canvas, &area, role,
                     change_role(&flame->changes[index]) == ROLE_FLAME_MORE ? "+" : "-");
    if (area.width > 1)
        draw_name(canvas, &area, role, frame_name(flame, index));
}

static void draw_caption(const struct flame *flame, struct canvas *canvas, struct rect line)
{
    const struct tree_node *node = &flame->calls.nodes[flame->selected];
    const double whole = flame->calls.totals.weight;
    canvas_printf(canvas, &line, ROLE_STRONG, " %s",
                  format_percent(100 * node->total / whole).text);
    canvas_printf(canvas, &line, ROLE_FAINT, " total, %s self  ",
                  format_percent(100 * node->self / whole).text);
    if (flame->changes) {
        struct table_cell change = {0};
        cell_set_diff(&change, &flame->changes[flame->selected]);
        canvas_printf(canvas, &line, change.role, "%s  ",
                      change.text ? change.text : change.figure.text);
    }
    if (flame->zoom)
        canvas_write_right(canvas, &line, ROLE_BADGE, " zoomed ");
    draw_name(canvas, &line, ROLE_STRONG, frame_name(flame, flame->selected));
    if (node->function)
        canvas_printf(canvas, &line, ROLE_FAINT, "  %s%s", node->function->module->name,
                      node->function->inlined ? ", inlined" : "");
}

static void draw(struct pane *pane, struct canvas *canvas, struct rect area, bool focused)
{
    struct flame *flame = (struct flame *)pane;
    if (focused)
        draw_caption(flame, canvas, rect_take_bottom(&area, 1));
    flame->area = area;
    const int depth = (int)flame->calls.nodes[flame->selected].depth;
    flame->floor = int_clamp(flame->floor, depth - area.height * 3 / 4, depth - area.height / 4);
    flame->floor = int_clamp(flame->floor, 0, (int)flame->calls.depth + 1 - area.height);
    int levels_above = 0;
    for (size_t i = 0; i < flame->calls.count;) {
        const struct rect frame = frame_area(flame, i);
        if (frame.width && rect_contains(area, frame.x, frame.y))
            draw_frame(flame, canvas, frame, i, focused);
        if (frame.width)
            levels_above = int_max(levels_above, area.y - frame.y);
        i = frame.width ? i + 1 : flame->calls.nodes[i].end;
    }
    if (levels_above)
        canvas_write_right(canvas, &area, ROLE_FAINT, " ▴ more ");
}

static void choose(struct flame *flame, size_t index)
{
    flame->chosen = true;
    set_selection(flame, index);
}

static void zoom_to(struct flame *flame, size_t index)
{
    flame->zoom = index;
    flame->zoom_key = flame->calls.nodes[index].key;
}

static void step_sideways(struct flame *flame, int step)
{
    const struct tree_node *nodes = flame->calls.nodes;
    for (size_t i = flame->selected + (size_t)step; i < flame->calls.count; i += (size_t)step) {
        if (nodes[i].depth == nodes[flame->selected].depth && frame_area(flame, i).width) {
            choose(flame, i);
            return;
        }
    }
}

static void step_up(struct flame *flame, int levels)
{
    for (; levels > 0; levels--) {
        size_t child = heaviest_child(flame, flame->selected);
        if (flame->selected != flame->zoom && holds(flame, flame->selected, flame->zoom))
            for (child = flame->zoom; flame->calls.nodes[child].parent != flame->selected;)
                child = flame->calls.nodes[child].parent;
        if (child)
            choose(flame, child);
    }
}

static void step_down(struct flame *flame, int levels)
{
    for (; levels > 0 && flame->selected; levels--)
        choose(flame, flame->calls.nodes[flame->selected].parent);
}

static void next_match(struct flame *flame)
{
    for (size_t step = 1; step <= flame->calls.count; step++) {
        const size_t index = (flame->selected + step) % flame->calls.count;
        if (!matches(flame, index))
            continue;
        if (!holds(flame, flame->zoom, index))
            zoom_to(flame, 0);
        if (!frame_area(flame, index).width)
            zoom_to(flame, index);
        choose(flame, index);
        return;
    }
}

static void click(struct flame *flame, const struct input *input)
{
    for (size_t i = 0; i < flame->calls.count; i++) {
        if (rect_contains(flame->area, input->x, input->y) &&
            rect_contains(frame_area(flame, i), input->x, input->y)) {
            choose(flame, i);
            zoom_to(flame, i);
            return;
        }
    }
}

static bool navigate(struct flame *flame, const struct input *input)
{
    const int most = (int)flame->calls.depth;
    const int levels = int_clamp(input_scroll_rows(input, flame->area.height / 2), -most, most);
    if (levels < 0)
        step_up(flame, -levels);
    else if (levels > 0)
        step_down(flame, levels);
    else if (input->action == ACTION_LEFT || input->action == ACTION_RIGHT)
        step_sideways(flame, input->action == ACTION_LEFT ? -1 : 1);
    else if (input->action == ACTION_NEXT_MATCH)
        next_match(flame);
    else
        return false;
    return true;
}

static bool input(struct pane *pane, const struct input *input)
{
    struct flame *flame = (struct flame *)pane;
    if (pane->empty_message)
        return false;
    if (input->code == CODE_CLICK) {
        click(flame, input);
    } else if (input->action == ACTION_ENTER) {
        choose(flame, flame->selected);
        zoom_to(flame, flame->selected);
    } else if (input->action == ACTION_BACK && flame->zoom) {
        zoom_to(flame, 0);
    } else if (input->action == ACTION_VARIANT) {
        flame->direction = flame->direction == TREE_TOP_DOWN ? TREE_BOTTOM_UP : TREE_TOP_DOWN;
        flame->chosen = false;
        zoom_to(flame, 0);
        pane_invalidate(pane);
    } else {
        return navigate(flame, input);
    }
    return true;
}

static const struct function *function_at(const struct pane *pane, size_t index)
{
    return ((const struct flame *)pane)->calls.nodes[index].function;
}

static const struct function *container_at(const struct pane *pane, size_t index)
{
    const struct flame *flame = (const struct flame *)pane;
    return tree_container(&flame->calls, flame->direction, index);
}

const struct pane_kind flame_pane = {
    .size = sizeof(struct flame),
    .filter = FILTER_FUNCTIONS,
    .hints = {{ACTION_ENTER, "zoom"},
              {ACTION_FILTER, "search"},
              {ACTION_WEIGHT, "cpu/waits"},
              {ACTION_ANNOTATE, "annotate"},
              {ACTION_VARIANT, "invert"},
              {ACTION_CALLERS, "callers"}},
    .load = load,
    .unload = unload,
    .draw = draw,
    .input = input,
    .function = function_at,
    .container = container_at,
};
