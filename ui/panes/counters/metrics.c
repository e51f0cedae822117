/* Every metric, with the reason for those that cannot be measured. */
#include <string.h>

#include "base/map.h"
#include "ui/views/pane.h"
#include "ui/widgets/value_marks.h"

enum {
    COLUMN_NAME,
    COLUMN_LABEL,
    COLUMN_NOW,
    COLUMN_OVERALL,
    COLUMN_CHANGE,
    COLUMN_TREND,
};

static const struct column_def defs[] = {
    [COLUMN_NAME] = {"metric", "METRIC", COLUMN_TEXT, 12, 0, false},
    [COLUMN_LABEL] = {"label", "SHOWN AS", COLUMN_TEXT, 14, 3, false},
    [COLUMN_NOW] = {"now", "NOW", COLUMN_NUMBER, 8, 0, false},
    [COLUMN_OVERALL] = {"overall", "OVERALL", COLUMN_NUMBER, 8, 0, false},
    [COLUMN_CHANGE] = {CHANGE_COLUMN_NAME, "CHANGE", COLUMN_NUMBER, 8, 1, false},
    [COLUMN_TREND] = {GRAPH_COLUMN, "HISTORY", COLUMN_TEXT, 12, 2, true},
};

enum {
    MOST_NAME_WIDTH = 32
};

static void load(struct pane *pane)
{
    const struct snapshot *snapshot = pane->state->snapshot;
    table_add_columns(&pane->table, defs, COUNT_OF(defs),
                      state_diff(pane->state) ? 0 : 1U << COLUMN_CHANGE);
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const char *name = snapshot->metrics[i].name;
        table_add_row(&pane->table, hash_bytes(name, strlen(name)), i, false);
        unsigned *width = &pane->table.columns.items[COLUMN_NAME].width;
        *width = (unsigned)int_clamp((int)strlen(name), (int)*width, MOST_NAME_WIDTH);
    }
    pane_set_title(pane, "Metrics", false);
    pane_set_note(pane, "%s", snapshot->cpu_model);
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct view_state *state = ((const struct pane *)owner)->state;
    const struct snapshot_metric *metric = &state->snapshot->metrics[index];
    const enum span span = column->index == COLUMN_NOW ? SPAN_INTERVAL : SPAN_TOTAL;
    switch (column->index) {
    case COLUMN_NAME:
        cell_set_text(cell, metric->name, metric->measurable ? ROLE_PLAIN : ROLE_FAINT);
        break;
    case COLUMN_LABEL:
        cell_set_text(cell, metric->label, ROLE_FAINT);
        break;
    case COLUMN_CHANGE:
        cell_set_diff(cell, diff_find(&state->diff->metrics, metric->name));
        cell->role = cell->role == ROLE_FAINT ? ROLE_FAINT : ROLE_STRONG;
        break;
    case COLUMN_TREND:
        if (metric->measurable)
            cell_set_trend(cell, &metric->values);
        else
            cell_set_text(cell, metric->reason, ROLE_FAINT);
        break;
    default:
        cell_set_figure(cell, metric->value[span],
                        format_metric(metric->value[span], metric->unit));
        cell->mark = metric_mark(metric, span);
    }
}

static void describe(const struct pane *pane, size_t index, struct buffer *out)
{
    const struct snapshot_metric *metric = &pane->state->snapshot->metrics[index];
    if (!metric->measurable)
        buffer_printf(out, "Unavailable: %s. ", metric->reason);
    else if (metric->user_only)
        buffer_add_text(out, "User mode only. ");
    for (enum span span = 0; span < SPAN_COUNT; span++) {
        if (!(metric->margin[span] > 0))
            continue;
        add_figure_with_margin(out, span == SPAN_TOTAL ? "Overall" : "Now", metric->value[span],
                               metric->margin[span], metric->unit);
        buffer_add_text(out, ". ");
    }
    buffer_add_text(out, metric->help);
}

const struct pane_kind metrics_pane = {
    .size = sizeof(struct pane),
    .hints = {{ACTION_METRIC_SETS, "metrics"}, {ACTION_PICK_EVENT, "events"}},
    .load = load,
    .read = read_cell,
    .describe = describe,
};
