#include "ui/views/overview.h"

#include "ui/panes/counters/thread_list.h"
#include "ui/panes/pane_kinds.h"
#include "ui/panes/reading.h"
#include "ui/views/meters.h"
#include "ui/views/summary.h"

enum {
    TWO_LANES_WIDTH = 78,
    VERY_WIDE = 160,
    SHORT = 14,
    LEAST_SIDE_WIDTH = 48,
    MOST_SIDE_WIDTH = 72,
    BOX_COLUMNS = 4,
    ROWS_PER_IDLE_THREAD = 5, /* of the screen */
    ROWS_PER_GRAPH_ROW = 14,
};

/* A pane and its place. Either may be missing. */
struct slot {
    const struct pane_kind *kind;
    struct rect area;
};

/* NULL if the threads or the functions are the evidence, or if it was not gathered. */
static const struct pane_kind *evidence_pane(struct pane_layout *layout, enum diagnosis_view view)
{
    const struct view_state *state = layout->state;
    const struct snapshot *snapshot = state->snapshot;
    if (view == SHOWN_IN_WAITS && snapshot_has(snapshot, EVIDENCE_WAITS))
        return &waits_pane;
    if (view == SHOWN_IN_SYSCALLS && snapshot_has(snapshot, EVIDENCE_SYSCALLS))
        return &syscalls_pane;
    if (view == SHOWN_IN_MEMORY && snapshot_has(snapshot, EVIDENCE_MEMORY))
        return &retained_pane;
    if (view == SHOWN_IN_PROGRAMS && thread_list_grouping(state) != BY_PROGRAM)
        return &programs_pane;
    return NULL;
}

/* Idle threads, such as a runtime's helpers, get few rows, to leave room for functions. */
static int threads_height(struct pane_layout *layout, const struct canvas *canvas)
{
    struct pane *pane = layout_pane(layout, &threads_pane);
    const int all = pane_height(pane, layout_border(canvas));
    const int rows = (int)pane->most_rows;
    const int active = (int)((const struct thread_pane *)pane)->most_active;
    return all - int_max(0, rows - int_max(active, canvas->height / ROWS_PER_IDLE_THREAD));
}

static int side_width(struct rect area)
{
    return int_clamp(area.width * 2 / 5, LEAST_SIDE_WIDTH, MOST_SIDE_WIDTH);
}

static bool threads_leave_a_side(struct pane_layout *layout, struct rect area)
{
    struct pane *threads = layout_pane(layout, &threads_pane);
    pane_refresh(threads);
    const int needed = table_natural_width(&threads->table, THREAD_EXTRA_PRIORITY - 1);
    return area.width >= VERY_WIDE ||
           (area.width >= LAYOUT_WIDE && needed + BOX_COLUMNS <= area.width - side_width(area));
}

/* The events that nothing else on the screen stands for. Returns the height that they want. */
static int load_events(struct pane_layout *layout, const struct pane_kind *kind, int lanes,
                       enum pane_border border)
{
    struct pane *pane = layout_pane(layout, kind);
    pane->table.lanes = lanes;
    const int height = pane_height(pane, border);
    return pane->table.rows.count || pane->qualified ? height : 0;
}

/* What stands beside the functions on a wide screen. */
static struct slot take_corner(const struct snapshot *snapshot, struct rect *area)
{
    const int width = area->width >= VERY_WIDE ? area->width * 9 / 20 : 0;
    if (snapshot->cpu_count && area->width >= LAYOUT_WIDE)
        return (struct slot){&cpus_pane,
                             rect_take_right(area, int_max(width, LEAST_SIDE_WIDTH + 2))};
    const bool graphs = snapshot->call_graph != CALL_GRAPH_NONE && snapshot->leading;
    return (struct slot){&flame_pane, rect_take_right(area, graphs ? width : 0)};
}

static void arrange_tables(struct pane_layout *layout, const struct canvas *canvas,
                           struct rect area, bool events_beside)
{
    const enum pane_border border = layout_border(canvas);
    const int least = LAYOUT_LEAST_PANE_HEIGHT + (border == BORDER_BOX);
    const enum diagnosis_view subject = reading_subject(layout_pane(layout, &reading_pane));

    struct slot evidence = {.kind = evidence_pane(layout, subject)};
    if (evidence.kind && area.height >= 2 * least) {
        const int most = int_max(least, area.height * 9 / 20);
        evidence.area =
            rect_take_top(&area, int_min(layout_height(layout, evidence.kind, border), most));
    }

    struct slot events = {.kind = events_beside ? &events_beside_threads_pane
                                                : &events_above_threads_pane};
    const int lanes = !events_beside && area.width >= TWO_LANES_WIDTH ? 2 : 1;
    const enum pane_border events_border =
        events_beside || border == BORDER_BOX ? border : BORDER_NONE;
    const int events_height = load_events(layout, events.kind, lanes, events_border);
    if (!events_beside)
        events.area = rect_take_top(&area, int_min(events_height, (area.height + 1) / 3));

    const int wanted = int_max(threads_height(layout, canvas), events_beside ? events_height : 0);
    const bool threads_lead = subject == SHOWN_IN_THREADS || evidence.kind;
    const int share = threads_lead ? area.height * 3 / 5 : area.height / 2;
    int height = int_min(wanted, int_max(share, least));
    if (area.height - height < least)
        height = area.height >= 2 * least ? area.height - least : area.height;
    struct rect threads = rect_take_top(&area, height);
    if (events_beside && events_height)
        events.area = rect_take_right(&threads, side_width(threads));
    const struct slot corner = take_corner(layout->state->snapshot, &area);

    layout_place(layout, &threads_pane, threads, border);
    layout_place(layout, &functions_pane, area, border);
    layout_place(layout, corner.kind, corner.area, border);
    layout_place(layout, events.kind, events.area, events_border);
    layout_place(layout, evidence.kind, evidence.area, border);
}

void overview_arrange(struct pane_layout *layout, struct canvas *canvas, struct rect area)
{
    struct view_state *state = layout->state;
    const bool roomy = canvas->height >= LAYOUT_ROOMY;
    const bool events_beside = threads_leave_a_side(layout, area);
    struct rect reading = {0};
    if (canvas->height >= SHORT) {
        reading = reading_take_rows(layout_pane(layout, &reading_pane), canvas, &area);
        meters_draw(state, canvas, &area, roomy ? canvas->height / ROWS_PER_GRAPH_ROW : 1);
        summary_draw_topdown(state, canvas, &area);
        if (!events_beside)
            summary_draw_multiplexing(state, canvas, &area);
        summary_draw_notices(state, canvas, &area, roomy ? NOTICES_SOME : NOTICES_PRESSING);
    }
    arrange_tables(layout, canvas, area, events_beside);
    layout_place(layout, &reading_pane, reading, reading_border(canvas));
}
