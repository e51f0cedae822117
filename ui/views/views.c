#include "ui/views/views.h"

#include "ui/panes/reading.h"
#include "ui/views/meters.h"
#include "ui/views/overview.h"
#include "ui/views/summary.h"

enum {
    FOOTER_HEIGHT = 3,
    ROWS_PER_GRAPH_ROW = 12,
    METER_CHROME_ROWS = 4, /* the box, and figures without a graph */
};

/* The graphs take rows that a view's tables would leave blank. */
static void draw_meters_if_spare(struct view_state *state, struct canvas *canvas, struct rect *area,
                                 int wanted)
{
    const int height = canvas->height / ROWS_PER_GRAPH_ROW;
    if (canvas->height >= LAYOUT_ROOMY && area->height - wanted >= height + METER_CHROME_ROWS)
        meters_draw(state, canvas, area, height);
}

static void arrange_threads(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    const enum pane_border border = layout_border(canvas);
    const struct pane_kind *lower =
        layout->state->snapshot->cpu_count ? &cpus_pane : &diagnoses_pane;
    const int threads = layout_height(layout, &threads_pane, border) + FOOTER_HEIGHT;
    draw_meters_if_spare(layout->state, canvas, &area, threads + area.height / 3);
    const int spare = area.height - threads;
    const int height = lower == &cpus_pane
                           ? int_min(layout_height(layout, lower, border) + 1, area.height / 2)
                           : int_clamp(spare, area.height / 4, area.height / 2);
    const struct rect bottom =
        rect_take_bottom(&area, height >= LAYOUT_LEAST_PANE_HEIGHT ? height : 0);
    layout_place(layout, &threads_pane, area, border);
    layout_place(layout, lower, bottom, border);
}

static void arrange_callers(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    const enum pane_border border = layout_border(canvas);
    pane_refresh(layout_pane(layout, &callers_pane));
    if (layout_pane(layout, &callers_pane)->remedy) {
        layout_place(layout, &callers_pane, area, border);
        return;
    }
    const bool beside =
        area.width >= LAYOUT_WIDE && layout->state->location.view->id != VIEW_CALLERS;
    layout_place(layout, &callers_pane,
                 beside ? rect_take_left(&area, area.width / 2)
                        : rect_take_top(&area, area.height / 2),
                 border);
    layout_place(layout, &callees_pane, area, border);
}

static void arrange_functions(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    struct view_state *state = layout->state;
    const struct function *function = pane_selected_function(layout_pane(layout, &functions_pane));
    const bool neighbors = function && state->snapshot->call_graph != CALL_GRAPH_NONE &&
                           canvas->height >= LAYOUT_ROOMY;
    const struct rect bottom = rect_take_bottom(&area, neighbors ? area.height / 3 : 0);
    layout_place(layout, &functions_pane, area, layout_border(canvas));
    if (neighbors) {
        state->location.function = function->id;
        arrange_callers(layout, canvas, bottom);
    }
}

static void arrange_waits(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    const enum pane_border border = layout_border(canvas);
    struct rect reading = {0};
    if (snapshot_has(layout->state->snapshot, EVIDENCE_WAITS)) {
        reading = reading_take_rows(layout_pane(layout, &reading_pane), canvas, &area);
        const int height = int_min(layout_height(layout, &timeline_pane, border), area.height / 2);
        layout_place(layout, &timeline_pane, rect_take_top(&area, height), border);
    }
    layout_place(layout, &waits_pane, area, border);
    layout_place(layout, &reading_pane, reading, reading_border(canvas));
}

static void arrange_memory(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    const struct rect reading =
        reading_take_rows(layout_pane(layout, &reading_pane), canvas, &area);
    const struct rect graph = rect_take_top(&area, area.height / 3);
    layout_place(layout, &retained_pane, area, layout_border(canvas));
    layout_place(layout, &resident_pane, graph, layout_border(canvas));
    layout_place(layout, &reading_pane, reading, reading_border(canvas));
}

static void arrange_events(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    const enum pane_border border = layout_border(canvas);
    const int events = layout_height(layout, &events_pane, border) + FOOTER_HEIGHT;
    const int metrics = layout_height(layout, &metrics_pane, border);
    draw_meters_if_spare(layout->state, canvas, &area, events + metrics + 2 * FOOTER_HEIGHT);
    summary_draw_topdown(layout->state, canvas, &area);
    summary_draw_notices(layout->state, canvas, &area,
                         canvas->height >= LAYOUT_ROOMY ? NOTICES_ALL : NOTICES_FIRST);
    const int spare = area.height - events - metrics - FOOTER_HEIGHT;
    const int height = spare > 0 ? events + spare / 2 : int_min(events, area.height * 3 / 5);
    layout_place(layout, &events_pane, rect_take_top(&area, height), border);
    layout_place(layout, &metrics_pane, area, border);
}

static void arrange_output(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    (void)canvas;
    layout_place(layout, &output_pane, area, BORDER_RULE);
}

/* clang-format off */
const struct view views[] = {
    {"Overview", '1', .help = "what limits it",
     .arrange = overview_arrange, .hints_next_pane = true},
    {"Threads", '2', .help = "each one's counts", .brief = "Thr",
     .arrange = arrange_threads, .id = VIEW_THREADS},
    {"Functions", '3', .help = "the hot code", .brief = "Func",
     .arrange = arrange_functions, .id = VIEW_FUNCTIONS},
    {"Tree", '4', .help = "who calls it",
     .pane = &tree_pane, .id = VIEW_TREE, .stacks = SHOWS_EITHER},
    {"Flame", '5', .help = "the tree as a picture",
     .pane = &flame_pane, .id = VIEW_FLAME, .stacks = SHOWS_EITHER},
    {"Waits", '6', .help = "where threads block",
     .arrange = arrange_waits, .id = VIEW_WAITS, .stacks = SHOWS_WAITS, .hints_next_pane = true},
    {"Data", '7', .help = "the hot variables",
     .pane = &data_pane},
    {"Events", '8', .help = "counts and metrics", .brief = "Evt",
     .arrange = arrange_events, .id = VIEW_EVENTS, .hints_next_pane = true},
    {"Output", '9', .help = "what it prints", .brief = "Out",
     .arrange = arrange_output, .id = VIEW_OUTPUT, .needs = NEEDS_CHILD},
    {"Syscalls", '0', .help = "calls, by file", .brief = "Sys",
     .pane = &syscalls_pane, .id = VIEW_SYSCALLS, .needs = NEEDS_EVIDENCE,
     .evidence = EVIDENCE_SYSCALLS},
    {"Memory", 'M', .help = "what makes it grow", .brief = "Mem",
     .arrange = arrange_memory, .id = VIEW_MEMORY, .needs = NEEDS_EVIDENCE,
     .evidence = EVIDENCE_MEMORY},
    {"Callers", .arrange = arrange_callers, .id = VIEW_CALLERS, .needs = NEEDS_FUNCTION,
     .stacks = SHOWS_INHERITED, .hints_next_pane = true},
    {"Annotate", .pane = &annotate_pane, .id = VIEW_ANNOTATE, .needs = NEEDS_FUNCTION},
    {0},
};
/* clang-format on */

void view_draw(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    const struct view *view = layout->state->location.view;
    layout->placed.count = 0;
    if (view->pane)
        layout_place(layout, view->pane, area, layout_border(canvas));
    else
        view->arrange(layout, canvas, area);
    layout_draw(layout, canvas);
}
