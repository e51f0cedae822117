/* The target's totals: each event's rate, count, and how much of the time it had a counter. */
#include <math.h>
#include <string.h>

#include "ui/panes/pane_kinds.h"
#include "ui/widgets/draw.h"
#include "ui/widgets/value_marks.h"

enum {
    COLUMN_NAME,
    COLUMN_RATE,
    COLUMN_TOTAL,
    COLUMN_CHANGE,
    COLUMN_COVERAGE,
    COLUMN_TREND,
};

static const struct column_def defs[] = {
    [COLUMN_NAME] = {"event", "EVENT", COLUMN_TEXT, 12, 0, false},
    [COLUMN_RATE] = {"rate", "RATE", COLUMN_NUMBER, 8, 0, false},
    [COLUMN_TOTAL] = {"total", "TOTAL", COLUMN_NUMBER, 6, 2, false},
    [COLUMN_CHANGE] = {CHANGE_COLUMN_NAME, "CHANGE", COLUMN_NUMBER, 7, 1, false},
    [COLUMN_COVERAGE] = {"coverage", "MUX", COLUMN_NUMBER, 4, 0, false},
    [COLUMN_TREND] = {GRAPH_COLUMN, "HISTORY", COLUMN_TEXT, 8, 3, true},
};

enum {
    LABELLED_BAR_WIDTH = 11,
    LEAST_BAR_WIDTH = 3,
    PERCENT_WIDTH = 5,
    LEAST_NAME_WIDTH = 12,
    MOST_NAME_WIDTH = 44,
    FIGURES_WIDTH = 23, /* the columns that always stay, with their spaces */
};

/* Whether the meters or the table of threads already show this event. */
static bool is_metered(const struct snapshot_event *event)
{
    static const char *const names[] = {"task-clock", "page-faults", "context-switches",
                                        "cpu-migrations"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(event->name, names[i]) == 0)
            return true;
    return false;
}

static bool feeds_a_metric(const struct snapshot *snapshot, size_t index)
{
    for (size_t metric = 0; metric < snapshot->metric_count; metric++)
        if (snapshot_metric_uses(snapshot, metric, index))
            return true;
    return false;
}

/* Unless a filter is set, the overview omits hardware events that the machine cannot count. In a
 * run with samples it also omits those that the meters show and, unless the pane is beside the
 * threads, the hardware events that a metric uses. */
static bool is_listed(const struct pane *pane, size_t index)
{
    const struct snapshot *snapshot = pane->state->snapshot;
    const struct snapshot_event *event = &snapshot->events[index];
    if (!snapshot_lists_event(event, pane->state->span) ||
        !state_accepts(pane->state, FILTER_EVENTS, event->name))
        return false;
    if (pane->kind == &events_pane || pane->state->filters[FILTER_EVENTS][0])
        return true;
    if (event->hardware && !event_is_available(event) && snapshot_notice(snapshot, "hardware"))
        return false;
    if (!snapshot->leading)
        return true;
    if (!event->hardware)
        return !is_metered(event);
    return pane->kind == &events_beside_threads_pane || !feeds_a_metric(snapshot, index);
}

static void load(struct pane *pane)
{
    struct view_state *state = pane->state;
    const struct snapshot *snapshot = state->snapshot;
    table_add_columns(&pane->table, defs, COUNT_OF(defs),
                      state_diff(state) ? 0 : 1U << COLUMN_CHANGE);
    bool has_time = false;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        if (!is_listed(pane, i))
            continue;
        table_add_row(&pane->table, snapshot->events[i].id, i, false);
        has_time |= snapshot->events[i].unit.kind == UNIT_NS;
    }
    pane_set_title(pane, "Events", false);
    pane_set_note(pane, "%sMUX: time on a counter%s", state_subject(state) ? "whole target · " : "",
                  has_time ? " · 1s/s: one CPU kept busy" : "");
    if (!pane->table.rows.count)
        pane_set_empty(pane, "No events", pane->qualified ? "Esc clears the filter." : "");
}

static const struct snapshot_event *event_at(const struct pane *pane, size_t index)
{
    return &pane->state->snapshot->events[index];
}

/* The names get the width that they need, then the bar gains its percentage. */
static void draw(struct pane *pane, struct canvas *canvas, struct rect area, bool focused)
{
    struct table *table = &pane->table;
    int longest = 0;
    int marks = 0; /* extra columns for the marks on a time's rate and total */
    vec_each (row, &table->rows) {
        const struct snapshot_event *event = event_at(pane, row->index);
        longest = int_max(longest, canvas_measure(canvas, event->name) + 2 * event->user_only);
        if (*event->unit.name && event_mark(event, SPAN_TOTAL))
            marks = 2;
    }
    const int room = area.width / int_max(1, table->lanes) - FIGURES_WIDTH;
    const int name = int_clamp(longest, LEAST_NAME_WIDTH, int_min(room, MOST_NAME_WIDTH));
    const int spare =
        room - name - (pane->state->baseline ? (int)defs[COLUMN_CHANGE].width + 1 : 0);
    const int bar = (int)defs[COLUMN_COVERAGE].width;
    table->columns.items[0].width = (unsigned)name;
    table->columns.items[table->columns.count - 2].width =
        (unsigned)int_clamp(bar + spare - marks, LEAST_BAR_WIDTH, LABELLED_BAR_WIDTH);
    table_draw(table, canvas, area, focused);
}

static void paint_name(struct canvas *canvas, struct rect area, const struct table_cell *cell)
{
    const struct snapshot_event *event = cell->subject;
    const char *suffix = user_only_suffix(event->name, event->user_only);
    const int suffix_width = canvas_measure(canvas, suffix);
    area.width -= suffix_width;
    canvas_write(canvas, &area, cell->role, event->name);
    area.width += suffix_width;
    canvas_write(canvas, &area, ROLE_WARNING, suffix);
}

static void paint_coverage(struct canvas *canvas, struct rect area, const struct table_cell *cell)
{
    if (area.width > PERCENT_WIDTH + 2) {
        struct rect label = rect_take_right(&area, PERCENT_WIDTH);
        canvas_printf(canvas, &label, cell->role == ROLE_GOOD ? ROLE_FAINT : cell->role, "%4.0f%%",
                      100 * cell->value);
    }
    canvas_fill(canvas, area, "·", ROLE_BORDER);
    draw_bar(canvas, area, cell->value, cell->role);
}

/* Spans the columns of the figures that it stands in for. */
static void paint_absence(struct canvas *canvas, struct rect area, const struct table_cell *cell)
{
    area.width += (int)(defs[COLUMN_TOTAL].width + defs[COLUMN_COVERAGE].width);
    canvas_write(canvas, &area, ROLE_FAINT, cell->text);
}

static void read_coverage(const struct event_figures *figures, const char *mark,
                          struct table_cell *cell)
{
    if (isnan(figures->coverage))
        return;
    cell->value = figures->coverage;
    cell->paint = paint_coverage;
    cell->role = mark ? ROLE_WARNING : ROLE_GOOD;
    if (figures->low_coverage)
        cell->role = ROLE_BAD;
}

static void read_figure(const struct view_state *state, const struct snapshot_event *event,
                        size_t tag, struct table_cell *cell)
{
    const struct event_figures *figures = &event->figures[state->span];
    if (tag == COLUMN_RATE) {
        const double rate =
            snapshot_rate(event, event_known_count(event, state->span), state->span);
        cell_set_figure(cell, rate, event_rate_figure(event, rate));
        cell->mark = event_mark(event, state->span);
    } else if (tag == COLUMN_TOTAL) {
        const double total = event->figures[SPAN_TOTAL].count;
        cell_set_figure(cell, total, format_amount(total, event->unit));
        cell->mark = event_mark(event, SPAN_TOTAL);
    } else if (tag == COLUMN_CHANGE) {
        cell_set_diff(cell, diff_find(&state->diff->events, event->name));
    } else if (tag == COLUMN_COVERAGE) {
        read_coverage(figures, event_mark(event, state->span), cell);
    } else {
        cell_set_trend(cell, &event->rates);
    }
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct pane *pane = owner;
    const struct view_state *state = pane->state;
    const struct snapshot_event *event = event_at(pane, index);
    const bool absent = isnan(event_known_count(event, SPAN_TOTAL));
    if (column->index == COLUMN_NAME) {
        const enum role role = event == state->snapshot->leading ? ROLE_ACCENT : ROLE_PLAIN;
        cell_set_text(cell, event->name, absent ? ROLE_FAINT : role);
        cell->subject = event;
        cell->paint = paint_name;
    } else if (!absent) {
        read_figure(state, event, column->index, cell);
    } else if (column->index == COLUMN_RATE) {
        cell->text = event_absence(event, state->span);
        cell->paint = paint_absence;
    }
}

static void describe(const struct pane *pane, size_t index, struct buffer *out)
{
    const struct snapshot_event *event = event_at(pane, index);
    const struct event_figures *figures = &event->figures[SPAN_TOTAL];
    buffer_printf(out, "%s: ", event->canonical);
    if (isnan(event_known_count(event, SPAN_TOTAL)))
        buffer_add_text(out, event_absence(event, SPAN_TOTAL));
    else
        buffer_printf(out, "%s%s%s in all", format_exact(figures->count).text,
                      *event->unit.name ? " " : "", event->unit.name);
    const double margin = margin_percent(figures->margin, figures->count);
    if (margin > 0)
        buffer_printf(out, ", ±%s", format_relative_margin(margin).text);
    if (figures->coverage < 1)
        buffer_printf(out, ", scaled from %s counted in %s of the time",
                      format_exact(figures->raw).text,
                      format_percent(100 * figures->coverage).text);
    if (event->from_samples)
        buffer_add_text(out, ", estimated from samples");
    if (event->user_only)
        buffer_add_text(out, ", user mode only");
    if (event->reason && *event->reason)
        buffer_printf(out, "; %s", event->reason);
}

static bool input(struct pane *pane, const struct input *input)
{
    if (input->action != ACTION_ENTER || pane->kind == &events_pane)
        return false;
    state_open(pane->state, VIEW_EVENTS, 0);
    return true;
}

static const char *selected_event(const struct pane *pane, size_t index)
{
    return event_at(pane, index)->name;
}

#define EVENTS_PANE                                                                                \
    .size = sizeof(struct pane), .filter = FILTER_EVENTS, .sort = "", .load = load,                \
    .read = read_cell, .draw = draw, .input = input, .event_name = selected_event,                 \
    .hints = {{ACTION_PICK_EVENT, "events"},   {ACTION_ADD_EVENT, "add"},                          \
              {ACTION_REMOVE_EVENT, "remove"}, {ACTION_SAMPLED_EVENT, "sample"},                   \
              {ACTION_METRIC_SETS, "metrics"}, {ACTION_FILTER, "filter"}}

const struct pane_kind events_pane = {EVENTS_PANE, .describe = describe};
const struct pane_kind events_beside_threads_pane = {EVENTS_PANE};
const struct pane_kind events_above_threads_pane = {EVENTS_PANE};
