#include "ui/views/views.h"

#include "ui/panes/counters/thread_list.h"
#include "ui/views/header.h"

enum {
    TWO_LANES_WIDTH = 78,
    WIDE = 116,
    VERY_WIDE = 160,
    SHORT = 14,
    ROOMY = 36, /* rows enough to spend some on boxes */
    TALL = 48,
    LEAST_PANE_HEIGHT = 4,
    EVEN_SPLIT_HEIGHT = 16, /* from here on, threads may have as many rows as functions */
    CPUS_WIDTH = 50,
    LEAST_EVENTS_WIDTH = 48,
    MOST_EVENTS_WIDTH = 72,
    BOX_COLUMNS = 4,
    FOOTER_HEIGHT = 3,
    ROWS_PER_GRAPH_ROW = 12,
    METER_CHROME_ROWS = 4, /* the box, and figures without a graph */
};

static enum frame frame_for(const struct canvas *canvas)
{
    return canvas->height >= ROOMY ? FRAME_BOX : FRAME_RULE;
}

static int wanted_height(struct stage *stage, const struct pane_kind *kind, enum frame frame)
{
    return pane_height(stage_pane(stage, kind), frame);
}

static void draw_summary(struct scene *scene, struct canvas *canvas, struct rect *area)
{
    const bool roomy = canvas->height >= ROOMY;
    if (canvas->height < SHORT)
        return;
    header_draw_meters(scene, canvas, area, roomy ? canvas->height / ROWS_PER_GRAPH_ROW : 1);
    header_draw_topdown(scene, canvas, area);
    header_draw_reading(scene, canvas, area);
    header_draw_notices(scene, canvas, area, roomy ? 3 : 1);
}

/* The graphs take rows that a view's tables would leave blank. */
static void draw_meters_if_spare(struct scene *scene, struct canvas *canvas, struct rect *area,
                                 int wanted)
{
    const int height = canvas->height / ROWS_PER_GRAPH_ROW;
    if (canvas->height >= ROOMY && area->height - wanted >= height + METER_CHROME_ROWS)
        header_draw_meters(scene, canvas, area, height);
}

static int events_width(struct rect area)
{
    return int_clamp(area.width * 2 / 5, LEAST_EVENTS_WIDTH, MOST_EVENTS_WIDTH);
}

static bool threads_fit_beside_events(struct stage *stage, struct rect area)
{
    struct pane *threads = stage_pane(stage, &threads_pane);
    pane_refresh(threads);
    return area.width >= VERY_WIDE ||
           table_natural_width(&threads->table, THREAD_EXTRA_PRIORITY - 1) + BOX_COLUMNS <=
               area.width - events_width(area);
}

/* Events beside threads, above the functions, with a flame graph or readings if there is room. */
static void arrange_wide_overview(struct stage *stage, const struct canvas *canvas,
                                  struct rect area)
{
    const struct snapshot *snapshot = stage->scene->snapshot;
    const enum frame frame = frame_for(canvas);
    const struct pane_kind *events = canvas->height >= TALL ? &events_pane : &available_events_pane;
    stage_pane(stage, events)->table.lanes = 1;
    const int wanted =
        int_max(wanted_height(stage, events, frame), wanted_height(stage, &threads_pane, frame));
    struct rect top = rect_take_top(&area, int_clamp(wanted, area.height / 3, area.height / 2));
    const struct rect side = rect_take_left(&top, events_width(top));
    stage_place(stage, &threads_pane, top, frame);
    const bool graphs = snapshot->call_graph != CALL_GRAPH_NONE && snapshot->leading;
    const struct pane_kind *extra = graphs ? &flame_pane : &readings_pane;
    int extra_width = area.width >= VERY_WIDE ? area.width * 9 / 20 : 0;
    if (snapshot->cpu_count) {
        extra = &cpus_pane;
        extra_width = int_max(extra_width, CPUS_WIDTH);
    }
    const struct rect corner = rect_take_right(&area, extra_width);
    stage_place(stage, &functions_pane, area, frame);
    stage_place(stage, extra, corner, frame);
    stage_place(stage, events, side, frame);
}

static void arrange_overview(struct stage *stage, struct canvas *canvas, struct rect area)
{
    draw_summary(stage->scene, canvas, &area);
    if (area.width >= WIDE && threads_fit_beside_events(stage, area)) {
        arrange_wide_overview(stage, canvas, area);
        return;
    }
    const enum frame frame = frame_for(canvas);
    const enum frame small = frame == FRAME_BOX ? FRAME_BOX : FRAME_NONE;
    const struct pane_kind *events = &available_events_pane;
    stage_pane(stage, events)->table.lanes = area.width >= TWO_LANES_WIDTH ? 2 : 1;
    const int most = area.height >= 3 * LEAST_PANE_HEIGHT ? (area.height + 1) / 3 : 0;
    const struct rect top =
        rect_take_top(&area, int_min(wanted_height(stage, events, small), most));
    const int threads = int_max(wanted_height(stage, &threads_pane, small), LEAST_PANE_HEIGHT);
    const int share =
        area.height >= EVEN_SPLIT_HEIGHT ? area.height / 2 : (area.height * 2 + 2) / 5;
    stage_place(stage, &threads_pane, rect_take_top(&area, int_min(threads, share)), small);
    stage_place(stage, &functions_pane, area, frame);
    stage_place(stage, events, top, small);
}

static void arrange_threads(struct stage *stage, struct canvas *canvas, struct rect area)
{
    const enum frame frame = frame_for(canvas);
    const struct pane_kind *lower = stage->scene->snapshot->cpu_count ? &cpus_pane : &readings_pane;
    const int threads = wanted_height(stage, &threads_pane, frame) + FOOTER_HEIGHT;
    draw_meters_if_spare(stage->scene, canvas, &area, threads + area.height / 3);
    const int spare = area.height - threads;
    const int height = lower == &cpus_pane
                           ? int_min(wanted_height(stage, lower, frame) + 1, area.height / 2)
                           : int_clamp(spare, area.height / 4, area.height / 2);
    const struct rect bottom = rect_take_bottom(&area, height >= LEAST_PANE_HEIGHT ? height : 0);
    stage_place(stage, &threads_pane, area, frame);
    stage_place(stage, lower, bottom, frame);
}

static void arrange_callers(struct stage *stage, struct canvas *canvas, struct rect area)
{
    const enum frame frame = frame_for(canvas);
    pane_refresh(stage_pane(stage, &callers_pane));
    if (stage_pane(stage, &callers_pane)->remedy) {
        stage_place(stage, &callers_pane, area, frame);
        return;
    }
    const bool beside = area.width >= WIDE && stage->scene->place.view != VIEW_CALLERS;
    stage_place(stage, &callers_pane,
                beside ? rect_take_left(&area, area.width / 2)
                       : rect_take_top(&area, area.height / 2),
                frame);
    stage_place(stage, &callees_pane, area, frame);
}

static void arrange_functions(struct stage *stage, struct canvas *canvas, struct rect area)
{
    struct scene *scene = stage->scene;
    const struct function *function = pane_selected_function(stage_pane(stage, &functions_pane));
    const bool neighbors =
        function && scene->snapshot->call_graph != CALL_GRAPH_NONE && canvas->height >= ROOMY;
    const struct rect bottom = rect_take_bottom(&area, neighbors ? area.height / 3 : 0);
    stage_place(stage, &functions_pane, area, frame_for(canvas));
    if (neighbors) {
        scene->place.function = function->id;
        arrange_callers(stage, canvas, bottom);
    }
}

static void arrange_waits(struct stage *stage, struct canvas *canvas, struct rect area)
{
    const enum frame frame = frame_for(canvas);
    if (stage->scene->snapshot->off_cpu) {
        header_draw_reading(stage->scene, canvas, &area);
        const int height = int_min(wanted_height(stage, &timeline_pane, frame), area.height / 2);
        stage_place(stage, &timeline_pane, rect_take_top(&area, height), frame);
    }
    stage_place(stage, &waits_pane, area, frame);
}

static void arrange_events(struct stage *stage, struct canvas *canvas, struct rect area)
{
    const enum frame frame = frame_for(canvas);
    const int events = wanted_height(stage, &events_pane, frame) + FOOTER_HEIGHT;
    const int metrics = wanted_height(stage, &metrics_pane, frame);
    draw_meters_if_spare(stage->scene, canvas, &area, events + metrics + 2 * FOOTER_HEIGHT);
    header_draw_topdown(stage->scene, canvas, &area);
    header_draw_notices(stage->scene, canvas, &area, canvas->height >= TALL ? 3 : 1);
    const int spare = area.height - events - metrics - FOOTER_HEIGHT;
    const int height = spare > 0 ? events + spare / 2 : int_min(events, area.height * 3 / 5);
    stage_place(stage, &events_pane, rect_take_top(&area, height), frame);
    stage_place(stage, &metrics_pane, area, frame);
}

static void arrange_output(struct stage *stage, struct canvas *canvas, struct rect area)
{
    (void)canvas;
    stage_place(stage, &output_pane, area, FRAME_RULE);
}

static const struct {
    const char *title;
    const struct pane_kind *only; /* or else: */
    void (*arrange)(struct stage *stage, struct canvas *canvas, struct rect area);
} views[VIEW_COUNT] = {
    [VIEW_OVERVIEW] = {"Overview", NULL, arrange_overview},
    [VIEW_THREADS] = {"Threads", NULL, arrange_threads},
    [VIEW_FUNCTIONS] = {"Functions", NULL, arrange_functions},
    [VIEW_TREE] = {"Tree", &tree_pane, NULL},
    [VIEW_FLAME] = {"Flame", &flame_pane, NULL},
    [VIEW_WAITS] = {"Waits", NULL, arrange_waits},
    [VIEW_DATA] = {"Data", &data_pane, NULL},
    [VIEW_EVENTS] = {"Events", NULL, arrange_events},
    [VIEW_OUTPUT] = {"Output", NULL, arrange_output},
    [VIEW_CALLERS] = {"Callers", NULL, arrange_callers},
    [VIEW_ANNOTATE] = {"Annotate", &annotate_pane, NULL},
};

const char *view_title(enum view_id view)
{
    return views[view].title;
}

void view_draw(struct stage *stage, struct canvas *canvas, struct rect area)
{
    const enum view_id view = stage->scene->place.view;
    stage_clear(stage);
    if (views[view].only)
        stage_place(stage, views[view].only, area, frame_for(canvas));
    else
        views[view].arrange(stage, canvas, area);
    stage_draw(stage, canvas);
}
