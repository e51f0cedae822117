/* Each thread's time as running, waiting for a CPU and blocked, and how that changed. */
#include <math.h>
#include <string.h>

#include "base/os/clock.h"
#include "model/diagnose/wait_ranking.h"
#include "ui/panes/counters/thread_list.h"
#include "ui/widgets/draw.h"

enum {
    COLUMN_TID,
    COLUMN_NAME,
    COLUMN_RUNNING,
    COLUMN_QUEUED,
    COLUMN_BLOCKED,
    COLUMN_SPLIT,
    COLUMN_TIMELINE,
};

enum {
    MOST_NAME_WIDTH = 28
};

static const struct column_def defs[] = {
    [COLUMN_TID] = {"tid", "TID", COLUMN_ID, 7, 2, false},
    [COLUMN_NAME] = {"name", "THREAD", COLUMN_TEXT, 15, 0, false},
    [COLUMN_RUNNING] = {"running", "RUN", COLUMN_NUMBER, 6, 0, false},
    [COLUMN_QUEUED] = {"runqueue", "QUEUED", COLUMN_NUMBER, 6, 0, false},
    [COLUMN_BLOCKED] = {"blocked", "BLOCKED", COLUMN_NUMBER, 7, 0, false},
    [COLUMN_SPLIT] = {GRAPH_COLUMN, " SPLIT", COLUMN_TEXT, 20, 3, false},
    [COLUMN_TIMELINE] = {GRAPH_COLUMN, "HISTORY", COLUMN_TEXT, 16, 1, true},
};

static const struct segment states[] = {
    {0, "▇", ROLE_GOOD},
    {0, "▄", ROLE_WARNING},
    {0, "▁", ROLE_BLOCKED},
};

struct thread_ranking {
    const struct pane *pane;
    enum wait_rank *ranks;
};

/* Within a rank the whole run's CPU time decides, which keeps the rows from jumping about. */
static int compare_threads(const void *left, const void *right, void *context)
{
    const struct thread_ranking *ranking = context;
    const struct snapshot *snapshot = ranking->pane->state->snapshot;
    const struct snapshot_thread *a =
        thread_list_row(ranking->pane, ((const struct table_row *)left)->index)->thread;
    const struct snapshot_thread *b =
        thread_list_row(ranking->pane, ((const struct table_row *)right)->index)->thread;
    const ptrdiff_t clock = snapshot_find_clock(snapshot);
    int order =
        COMPARE(ranking->ranks[a - snapshot->threads], ranking->ranks[b - snapshot->threads]);
    if (!order && clock >= 0)
        order =
            COMPARE(fmax(b->counts[SPAN_TOTAL][clock], 0), fmax(a->counts[SPAN_TOTAL][clock], 0));
    return order ? order : COMPARE(a->tid, b->tid);
}

/* Until the user picks a column, stalled threads come first and idle ones last. */
static void rank_threads(struct pane *pane)
{
    if (pane->table.sort[0] || pane->table.rows.count < 2)
        return;
    struct thread_ranking ranking = {
        pane, wait_ranks_of_threads(pane->state->snapshot, pane->state->span)};
    qsort_r(pane->table.rows.items, pane->table.rows.count, sizeof(struct table_row),
            compare_threads, &ranking);
    free(ranking.ranks);
}

static void load(struct pane *pane)
{
    ((struct thread_pane *)pane)->is_timeline = true;
    pane_set_title(pane, "Timeline", false);
    if (!pane_require_stacks(pane, SOURCE_WAITS))
        return;
    table_add_columns(&pane->table, defs, COUNT_OF(defs), 0);
    thread_list_load(pane, BY_THREAD, "Timeline");
    rank_threads(pane);
    unsigned *width = &pane->table.columns.items[COLUMN_NAME].width;
    vec_each (row, &pane->table.rows)
        *width = (unsigned)int_clamp((int)strlen(thread_label(thread_list_row(pane, row->index))),
                                     (int)*width, MOST_NAME_WIDTH);
    pane_set_note(pane, "%s running  %s queued for a CPU  %s blocked%s", states[0].glyph,
                  states[1].glyph, states[2].glyph,
                  pane->state->span == SPAN_TOTAL ? "" : " · % of wall time");
}

/* A column for each interval, showing the state that took most of it. */
static void paint_timeline(struct canvas *canvas, struct rect area, const struct table_cell *cell)
{
    const struct snapshot_thread *thread = ((const struct thread_row *)cell->subject)->thread;
    for (size_t i = thread ? thread->timeline_length : 0; i > 0 && area.width; i--) {
        const struct timeline_slice *slice = &thread->timeline[i - 1];
        const uint8_t shares[] = {slice->running, slice->runqueue, slice->blocked};
        size_t most = 0;
        for (size_t which = 1; which < COUNT_OF(shares); which++)
            most = shares[which] > shares[most] ? which : most;
        canvas_fill(canvas, rect_take_right(&area, 1), shares[most] ? states[most].glyph : "·",
                    shares[most] ? states[most].role : ROLE_BORDER);
    }
    canvas_fill(canvas, area, "·", ROLE_BORDER);
}

/* Running time from before waits were measured is left out, so that the three can be compared. */
static double state_ns(const struct view_state *state, const struct thread_row *row, size_t which)
{
    const struct snapshot *snapshot = state->snapshot;
    const double measured = snapshot->off_cpu_seconds[state->span];
    const double rest = measured * NS_PER_S - fmax(row->values[THREAD_RUNQUEUE_NS], 0) -
                        row->values[THREAD_BLOCKED_NS];
    const bool began_late = measured < snapshot->seconds[state->span] && rest < row->cpu_ns;
    const double times[] = {began_late ? fmax(rest, 0) : row->cpu_ns,
                            row->values[THREAD_RUNQUEUE_NS], row->values[THREAD_BLOCKED_NS]};
    return times[which];
}

/* Of the time in which waits were measured, as in the table of threads. The three shares of a
 * thread that lived for only part of it add up to less than the whole. */
static double state_share(const struct view_state *state, const struct thread_row *row,
                          size_t which)
{
    const double seconds = state->snapshot->off_cpu_seconds[state->span];
    return seconds > 0 ? state_ns(state, row, which) / NS_PER_S / seconds : NAN;
}

static void paint_split(struct canvas *canvas, struct rect area, const struct table_cell *cell)
{
    const struct pane *pane = cell->subject;
    const struct thread_row *row = thread_list_row(pane, (size_t)cell->value);
    struct segment segments[COUNT_OF(states)];
    for (size_t which = 0; which < COUNT_OF(states); which++) {
        segments[which] = states[which];
        segments[which].fraction = state_share(pane->state, row, which);
    }
    draw_stacked_bar(canvas, rect_inset(area, 1, 0), segments, COUNT_OF(segments));
}

static void read_state(const struct view_state *state, const struct thread_row *row, size_t which,
                       struct table_cell *cell)
{
    const double percent = 100 * state_share(state, row, which);
    const double ns = state_ns(state, row, which);
    if (state->span == SPAN_TOTAL)
        cell_set_figure(cell, ns, format_time(ns));
    else
        cell_set_figure(cell, percent, format_percent(percent));
    cell->role = cell->value > 0 ? states[which].role : ROLE_FAINT;
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct view_state *state = ((const struct pane *)owner)->state;
    const struct thread_row *row = thread_list_row(owner, index);
    cell->subject = row;
    if (column->index == COLUMN_TID)
        cell_set_id(cell, row->kind == ROW_THREAD ? row->tid : -1);
    else if (column->index == COLUMN_NAME)
        cell_set_text(cell, thread_label(row), thread_name_role(state, row));
    else if (column->index == COLUMN_SPLIT)
        *cell = (struct table_cell){.value = (double)index, .subject = owner, .paint = paint_split};
    else if (column->index == COLUMN_TIMELINE)
        cell->paint = paint_timeline;
    else
        read_state(state, row, column->index - COLUMN_RUNNING, cell);
}

const struct pane_kind timeline_pane = {
    .size = sizeof(struct thread_pane),
    .filter = FILTER_THREADS,
    .sort = "",
    .hints = {{ACTION_ENTER, "narrow"},
              {ACTION_FILTER, "filter"},
              {ACTION_SORT_RIGHT, "sort"},
              {ACTION_OFF_CPU, "waits off"}},
    .load = load,
    .unload = thread_list_unload,
    .read = read_cell,
    .input = thread_list_input,
    .moved = thread_list_moved,
};
