/* The counters of each thread, process or program. */
#include <math.h>
#include <string.h>

#include "base/os/clock.h"
#include "model/classify/known_metric.h"
#include "ui/panes/counters/thread_list.h"
#include "ui/panes/pane_kinds.h"
#include "ui/widgets/value_marks.h"

enum {
    COLUMN_LOAD,
    COLUMN_CHANGE,
};

enum {
    MOST_STRETCH = 32,
    IPC_WIDTH = 4,
};

static const struct column_def defs[] = {
    [COLUMN_LOAD] = {"load", "", COLUMN_TEXT, 8, THREAD_EXTRA_PRIORITY, true},
    [COLUMN_CHANGE] = {CHANGE_COLUMN_NAME, "CHANGE", COLUMN_NUMBER, 8, 1, false},
};

static void adjust_column(const struct view_state *state, struct column *column)
{
    const ptrdiff_t index = snapshot_find_metric(state->snapshot, column->name);
    const struct snapshot_metric *metric = index < 0 ? NULL : &state->snapshot->metrics[index];
    if (known_metric_of(metric) == METRIC_IPC)
        column->width = IPC_WIDTH;
    /* The meters show the split of CPU time, and faults and switches say more about a thread. */
    if (known_metric_of(metric) == METRIC_USER_PERCENT)
        column->priority = THREAD_EXTRA_PRIORITY + 1;
    if (known_metric_of(metric) == METRIC_KERNEL_PERCENT ||
        known_metric_of(metric) == METRIC_TOPDOWN)
        column->priority = THREAD_EXTRA_PRIORITY;
    /* A narrow table drops the load bar before any column that the user chose. */
    if (state->thread_columns && column->priority >= THREAD_EXTRA_PRIORITY)
        column->priority = THREAD_EXTRA_PRIORITY - 1;
}

static void load_columns(struct pane *pane, enum thread_grouping grouping)
{
    const struct view_state *state = pane->state;
    struct columns *columns = &pane->table.columns;
    if (grouping == BY_PROGRAM)
        columns_of(columns, state->snapshot, TABLE_PROGRAMS, state->span);
    else
        thread_columns_of(columns, state);
    size_t kept = 0;
    for (size_t i = 0; i < columns->count; i++) {
        if (!thread_column_is_chosen(state, columns->items[i].name))
            continue;
        columns->items[kept] = columns->items[i];
        adjust_column(state, &columns->items[kept++]);
    }
    columns->count = kept;
    const struct column *cpu = columns_find(columns, columns_default_sort(TABLE_THREADS));
    const size_t after_cpu = cpu ? (size_t)(cpu - columns->items) + 1 : COLUMNS_MAX;
    if (state->baseline && grouping == BY_THREAD)
        table_insert_column(&pane->table, after_cpu, &defs[COLUMN_CHANGE], COLUMN_CHANGE);
    if (cpu)
        table_insert_column(&pane->table, after_cpu, &defs[COLUMN_LOAD], COLUMN_LOAD);
}

static void load(struct pane *pane)
{
    static const char *const titles[] = {
        [BY_THREAD] = "Threads", [BY_PROCESS] = "Processes", [BY_PROGRAM] = "Programs"};
    const enum thread_grouping grouping =
        pane->kind == &programs_pane ? BY_PROGRAM : thread_list_grouping(pane->state);
    load_columns(pane, grouping);
    pane->table.most_stretch = MOST_STRETCH;
    if (!columns_find(&pane->table.columns, pane->table.sort))
        table_set_sort(&pane->table, columns_default_sort(TABLE_THREADS));
    thread_list_load(pane, grouping, titles[grouping]);
}

/* The share of one CPU that a thread used, or NAN. */
static double thread_load(const struct snapshot *snapshot, uint32_t id, enum span span)
{
    const ptrdiff_t thread = snapshot_find_thread(snapshot, id);
    const ptrdiff_t clock = snapshot_find_clock(snapshot);
    if (thread < 0 || clock < 0)
        return NAN;
    return snapshot->threads[thread].counts[span][clock] / NS_PER_S / snapshot->seconds[span];
}

static void read_change(const struct view_state *state, const struct thread_row *row,
                        struct table_cell *cell)
{
    static const double noise = 0.03; /* of one CPU */
    const double before = thread_load(state->baseline, row->id, state->span);
    const double after = thread_load(state->snapshot, row->id, state->span);
    cell_set_change(cell, before > 0 ? 100 * (after / before - 1) : NAN,
                    fabs(after - before) > noise);
}

/* The row has no ids, so its long name may start in their columns. */
static void paint_unattributed(struct canvas *canvas, struct rect area,
                               const struct table_cell *cell)
{
    const struct pane *pane = cell->subject;
    const int missing = canvas_measure(canvas, cell->text) - area.width;
    const int borrowed = int_clamp(missing, 0, area.x - pane->table.area.x - 1);
    area.x -= borrowed;
    area.width += borrowed;
    canvas_write(canvas, &area, ROLE_FAINT, cell->text);
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct view_state *state = ((const struct pane *)owner)->state;
    const struct thread_row *thread = thread_list_row(owner, index);
    const struct row row = {.snapshot = state->snapshot, .span = state->span, .thread = thread};
    if (!column->source && column->index == COLUMN_LOAD) {
        cell_set_bar(cell, thread->cpu_ns / NS_PER_S / state->snapshot->seconds[state->span],
                     ROLE_GOOD);
        return;
    }
    if (!column->source) {
        read_change(state, thread, cell);
        return;
    }
    cell_set_shared(cell, column, &row);
    if (cell->value_only)
        return;
    cell->mark = column_mark(state->snapshot, column, state->span);
    if (column_subject_of(column) == SUBJECT_NAME && thread->kind == ROW_UNATTRIBUTED)
        *cell = (struct table_cell){
            .text = thread->name, .paint = paint_unattributed, .subject = owner};
    else if (column_subject_of(column) == SUBJECT_NAME)
        cell->role = thread_name_role(state, thread);
    else if (column_subject_of(column) == SUBJECT_STATE)
        cell->role = state_role(thread->state);
    else if (column->style == COLUMN_ID)
        cell->role = ROLE_FAINT;
}

const struct pane_kind threads_pane = {
    .size = sizeof(struct thread_pane),
    .filter = FILTER_THREADS,
    .sort = "",
    .hints = {{ACTION_ENTER, "narrow"},
              {ACTION_FILTER, "filter"},
              {ACTION_ANNOTATE, "annotate"},
              {ACTION_SORT_RIGHT, "sort"},
              {ACTION_PICK_EVENT, "events"},
              {ACTION_PROCESSES, "processes"},
              {ACTION_HIDE_IDLE, "idle"},
              {ACTION_COLUMNS, "columns"},
              {ACTION_DETAILS, "details"}},
    .load = load,
    .unload = thread_list_unload,
    .read = read_cell,
    .input = thread_list_input,
    .moved = thread_list_moved,
    .describe = thread_list_describe,
};

/* The overview's evidence for a reading about child processes. */
const struct pane_kind programs_pane = {
    .size = sizeof(struct thread_pane),
    .filter = FILTER_THREADS,
    .sort = "",
    .hints = {{ACTION_ENTER, "list its processes"},
              {ACTION_FILTER, "filter"},
              {ACTION_SORT_RIGHT, "sort"}},
    .load = load,
    .unload = thread_list_unload,
    .read = read_cell,
    .input = thread_list_input,
    .describe = thread_list_describe,
};
