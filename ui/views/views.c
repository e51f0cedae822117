#include "ui/views/views.h"

#include "ui/panes/counters/thread_list.h"
#include "ui/panes/reading.h"
#include "ui/views/meters.h"
#include "ui/views/summary.h"

/* Each is defined by a file in ui/panes. */
extern const struct pane_kind annotate_pane, available_events_pane, callees_pane, callers_pane,
    cpus_pane, data_pane, events_pane, flame_pane, metrics_pane, output_pane, diagnoses_pane,
    syscalls_pane, resident_pane, retained_pane, timeline_pane, tree_pane, waits_pane;

enum {
    TWO_LANES_WIDTH = 78,
    WIDE = 116,
    VERY_WIDE = 160,
    SHORT = 14,
    ROOMY = 36, /* rows enough to spend some on boxes */
    TALL = 48,
    LEAST_PANE_HEIGHT = 4,
    EVEN_SPLIT_HEIGHT = 15, /* from here on, threads may have the odd row */
    CPUS_WIDTH = 50,
    LEAST_EVENTS_WIDTH = 48,
    MOST_EVENTS_WIDTH = 72,
    BOX_COLUMNS = 4,
    FOOTER_HEIGHT = 3,
    ROWS_PER_GRAPH_ROW = 12,
    METER_CHROME_ROWS = 4, /* the box, and figures without a graph */
};

static enum pane_border border_for(const struct canvas *canvas)
{
    return canvas->height >= ROOMY ? BORDER_BOX : BORDER_RULE;
}

static int wanted_height(struct pane_layout *layout, const struct pane_kind *kind,
                         enum pane_border border)
{
    return pane_height(layout_pane(layout, kind), border);
}

static struct rect take_reading(struct pane_layout *layout, const struct canvas *canvas,
                                struct rect *area)
{
    const int wanted = reading_height(layout_pane(layout, &reading_pane), canvas, area->width);
    return rect_take_top(area, int_min(wanted, area->height / 3));
}

/* Returns the place for the reading. */
static struct rect draw_summary(struct pane_layout *layout, struct canvas *canvas,
                                struct rect *area)
{
    struct view_state *state = layout->state;
    const bool roomy = canvas->height >= ROOMY;
    if (canvas->height < SHORT)
        return (struct rect){0};
    meters_draw(state, canvas, area, roomy ? canvas->height / ROWS_PER_GRAPH_ROW : 1);
    summary_draw_topdown(state, canvas, area);
    const struct rect reading = take_reading(layout, canvas, area);
    summary_draw_notices(state, canvas, area, roomy ? 3 : 1);
    return reading;
}

/* The graphs take rows that a view's tables would leave blank. */
static void draw_meters_if_spare(struct view_state *state, struct canvas *canvas, struct rect *area,
                                 int wanted)
{
    const int height = canvas->height / ROWS_PER_GRAPH_ROW;
    if (canvas->height >= ROOMY && area->height - wanted >= height + METER_CHROME_ROWS)
        meters_draw(state, canvas, area, height);
}

static int events_width(struct rect area)
{
    return int_clamp(area.width * 2 / 5, LEAST_EVENTS_WIDTH, MOST_EVENTS_WIDTH);
}

static bool threads_fit_beside_events(struct pane_layout *layout, struct rect area)
{
    struct pane *threads = layout_pane(layout, &threads_pane);
    pane_refresh(threads);
    return area.width >= VERY_WIDE ||
           table_natural_width(&threads->table, THREAD_EXTRA_PRIORITY - 1) + BOX_COLUMNS <=
               area.width - events_width(area);
}

/* Events beside threads, above the functions, with a flame graph or diagnoses if there is room. */
static void arrange_wide_overview(struct pane_layout *layout, const struct canvas *canvas,
                                  struct rect area)
{
    const struct snapshot *snapshot = layout->state->snapshot;
    const enum pane_border border = border_for(canvas);
    const struct pane_kind *events = canvas->height >= TALL ? &events_pane : &available_events_pane;
    layout_pane(layout, events)->table.lanes = 1;
    const int wanted = int_max(wanted_height(layout, events, border),
                               wanted_height(layout, &threads_pane, border));
    struct rect top = rect_take_top(&area, int_clamp(wanted, area.height / 3, area.height / 2));
    const struct rect side = rect_take_left(&top, events_width(top));
    layout_place(layout, &threads_pane, top, border);
    const bool graphs = snapshot->call_graph != CALL_GRAPH_NONE && snapshot->leading;
    const struct pane_kind *extra = graphs ? &flame_pane : &diagnoses_pane;
    int extra_width = area.width >= VERY_WIDE ? area.width * 9 / 20 : 0;
    if (snapshot->cpu_count) {
        extra = &cpus_pane;
        extra_width = int_max(extra_width, CPUS_WIDTH);
    }
    const struct rect corner = rect_take_right(&area, extra_width);
    layout_place(layout, &functions_pane, area, border);
    layout_place(layout, extra, corner, border);
    layout_place(layout, events, side, border);
}

static void arrange_narrow_overview(struct pane_layout *layout, const struct canvas *canvas,
                                    struct rect area)
{
    const enum pane_border border = border_for(canvas);
    const enum pane_border small = border == BORDER_BOX ? BORDER_BOX : BORDER_NONE;
    const struct pane_kind *events = &available_events_pane;
    layout_pane(layout, events)->table.lanes = area.width >= TWO_LANES_WIDTH ? 2 : 1;
    const int most = area.height >= 3 * LEAST_PANE_HEIGHT ? (area.height + 1) / 3 : 0;
    const struct rect top =
        rect_take_top(&area, int_min(wanted_height(layout, events, small), most));
    const int threads = int_max(wanted_height(layout, &threads_pane, small), LEAST_PANE_HEIGHT);
    const int share = (area.height + (area.height >= EVEN_SPLIT_HEIGHT)) / 2;
    layout_place(layout, &threads_pane, rect_take_top(&area, int_min(threads, share)), small);
    layout_place(layout, &functions_pane, area, border);
    layout_place(layout, events, top, small);
}

static void arrange_overview(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    const struct rect reading = draw_summary(layout, canvas, &area);
    if (area.width >= WIDE && threads_fit_beside_events(layout, area))
        arrange_wide_overview(layout, canvas, area);
    else
        arrange_narrow_overview(layout, canvas, area);
    layout_place(layout, &reading_pane, reading, BORDER_NONE);
}

static void arrange_threads(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    const enum pane_border border = border_for(canvas);
    const struct pane_kind *lower =
        layout->state->snapshot->cpu_count ? &cpus_pane : &diagnoses_pane;
    const int threads = wanted_height(layout, &threads_pane, border) + FOOTER_HEIGHT;
    draw_meters_if_spare(layout->state, canvas, &area, threads + area.height / 3);
    const int spare = area.height - threads;
    const int height = lower == &cpus_pane
                           ? int_min(wanted_height(layout, lower, border) + 1, area.height / 2)
                           : int_clamp(spare, area.height / 4, area.height / 2);
    const struct rect bottom = rect_take_bottom(&area, height >= LEAST_PANE_HEIGHT ? height : 0);
    layout_place(layout, &threads_pane, area, border);
    layout_place(layout, lower, bottom, border);
}

static void arrange_callers(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    const enum pane_border border = border_for(canvas);
    pane_refresh(layout_pane(layout, &callers_pane));
    if (layout_pane(layout, &callers_pane)->remedy) {
        layout_place(layout, &callers_pane, area, border);
        return;
    }
    const bool beside = area.width >= WIDE && layout->state->location.view->id != VIEW_CALLERS;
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
    const bool neighbors =
        function && state->snapshot->call_graph != CALL_GRAPH_NONE && canvas->height >= ROOMY;
    const struct rect bottom = rect_take_bottom(&area, neighbors ? area.height / 3 : 0);
    layout_place(layout, &functions_pane, area, border_for(canvas));
    if (neighbors) {
        state->location.function = function->id;
        arrange_callers(layout, canvas, bottom);
    }
}

static void arrange_waits(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    const enum pane_border border = border_for(canvas);
    struct rect reading = {0};
    if (snapshot_has(layout->state->snapshot, EVIDENCE_WAITS)) {
        reading = take_reading(layout, canvas, &area);
        const int height = int_min(wanted_height(layout, &timeline_pane, border), area.height / 2);
        layout_place(layout, &timeline_pane, rect_take_top(&area, height), border);
    }
    layout_place(layout, &waits_pane, area, border);
    layout_place(layout, &reading_pane, reading, BORDER_NONE);
}

static void arrange_memory(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    const struct rect reading = take_reading(layout, canvas, &area);
    const struct rect graph = rect_take_top(&area, area.height / 3);
    layout_place(layout, &retained_pane, area, border_for(canvas));
    layout_place(layout, &resident_pane, graph, border_for(canvas));
    layout_place(layout, &reading_pane, reading, BORDER_NONE);
}

static void arrange_events(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    const enum pane_border border = border_for(canvas);
    const int events = wanted_height(layout, &events_pane, border) + FOOTER_HEIGHT;
    const int metrics = wanted_height(layout, &metrics_pane, border);
    draw_meters_if_spare(layout->state, canvas, &area, events + metrics + 2 * FOOTER_HEIGHT);
    summary_draw_topdown(layout->state, canvas, &area);
    summary_draw_notices(layout->state, canvas, &area, canvas->height >= TALL ? 3 : 1);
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
    {"Overview", '1', .arrange = arrange_overview, .hints_next_pane = true},
    {"Threads", '2', .arrange = arrange_threads, .id = VIEW_THREADS},
    {"Functions", '3', .arrange = arrange_functions, .id = VIEW_FUNCTIONS},
    {"Tree", '4', .pane = &tree_pane, .id = VIEW_TREE, .stacks = SHOWS_EITHER},
    {"Flame", '5', .pane = &flame_pane, .id = VIEW_FLAME, .stacks = SHOWS_EITHER},
    {"Waits", '6', .arrange = arrange_waits, .id = VIEW_WAITS, .stacks = SHOWS_WAITS,
     .hints_next_pane = true},
    {"Data", '7', .pane = &data_pane},
    {"Events", '8', .arrange = arrange_events, .id = VIEW_EVENTS, .hints_next_pane = true},
    {"Output", '9', .arrange = arrange_output, .id = VIEW_OUTPUT, .needs = NEEDS_CHILD},
    {"Syscalls", '0', .pane = &syscalls_pane, .id = VIEW_SYSCALLS, .needs = NEEDS_EVIDENCE,
     .evidence = EVIDENCE_SYSCALLS},
    {"Memory", .arrange = arrange_memory, .id = VIEW_MEMORY, .needs = NEEDS_EVIDENCE,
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
        layout_place(layout, view->pane, area, border_for(canvas));
    else
        view->arrange(layout, canvas, area);
    layout_draw(layout, canvas);
}
