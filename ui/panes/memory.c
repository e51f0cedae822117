/* The resident size over time, and the stacks that first touched the pages that stay. */
#include <math.h>

#include "base/map.h"
#include "model/memory/memory.h"
#include "model/query/function_names.h"
#include "model/query/stacks.h"
#include "report/format_memory.h"
#include "ui/views/pane.h"
#include "ui/widgets/draw.h"

enum {
    COLUMN_RETAINED,
    COLUMN_BAR,
    COLUMN_GAIN,
    COLUMN_SAMPLES,
    COLUMN_PID,
    COLUMN_SITE,
};

static const struct column_def defs[] = {
    [COLUMN_RETAINED] = {"retained", "RETAINED", COLUMN_NUMBER, 8, 0, false},
    [COLUMN_BAR] = {"bar", "", COLUMN_TEXT, 10, 4, false},
    [COLUMN_GAIN] = {"gain", "GAIN", COLUMN_NUMBER, 9, 1, false},
    [COLUMN_SAMPLES] = {"samples", "SAMPLES", COLUMN_NUMBER, 7, 3, false},
    [COLUMN_PID] = {"pid", "PID", COLUMN_ID, 7, 2, false},
    [COLUMN_SITE] = {"symbol", "FIRST TOUCHED IN", COLUMN_TEXT, 24, 0, true},
};

struct retained_rows {
    struct pane pane;
    struct retained_table retained;
    char **sites; /* for each row */
};

static void load_size(struct pane *pane)
{
    struct buffer size = {0};
    format_memory_size(&size, pane->state->snapshot);
    pane_set_title(pane, "Resident memory", false);
    pane_set_note(pane, "%s", buffer_text(&size));
    buffer_free(&size);
}

static void draw_size(struct pane *pane, struct canvas *canvas, struct rect area, bool focused)
{
    (void)focused;
    const struct trend trend = memory_of(pane->state->snapshot)->resident;
    draw_trend(canvas, area, trend, trend_peak(trend, area.width), ROLE_ACCENT);
}

static void load(struct pane *pane)
{
    struct retained_rows *self = (struct retained_rows *)pane;
    const struct snapshot *snapshot = pane->state->snapshot;
    const struct query query = state_query(pane->state, FILTER_FUNCTIONS);
    pane_set_title(pane, "Pages that stay", false);
    pane_set_note(pane, "estimated · who first touched them, not who allocated");
    self->retained = memory_retained(snapshot, pane->state->span, 0);
    self->sites = xcalloc(self->retained.count, sizeof(*self->sites));
    for (size_t i = 0; i < self->retained.count; i++) {
        const struct retained_stack *row = &self->retained.rows[i];
        struct buffer site = {0};
        format_touch_site(&site, snapshot, row->stack, true);
        self->sites[i] = buffer_take(&site);
        if (query_matches(&query, self->sites[i]))
            table_add_row(&pane->table, map_pair((uint32_t)row->pid, row->stack), i, false);
    }
    table_add_columns(&pane->table, defs, COUNT_OF(defs),
                      memory_of(snapshot)->process_count > 1 ? 0 : 1U << COLUMN_PID);
    if (!snapshot_has(snapshot, EVIDENCE_MEMORY))
        pane_set_unwatched(pane, "Memory is not watched",
                           "It is once the target keeps growing, or from the start with --memory.");
    else if (!self->retained.count)
        pane_set_empty(pane, "Nothing to show yet", format_nothing_retained(snapshot));
}

static void unload(struct pane *pane)
{
    struct retained_rows *self = (struct retained_rows *)pane;
    for (size_t i = 0; i < self->retained.count; i++)
        free(self->sites[i]);
    free(self->sites);
    free(self->retained.rows);
    self->sites = NULL;
    self->retained = (struct retained_table){0};
}

static const struct function *function_at(const struct pane *pane, size_t index)
{
    const struct retained_rows *self = (const struct retained_rows *)pane;
    return memory_toucher(pane->state->snapshot, self->retained.rows[index].stack);
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct retained_rows *self = owner;
    const struct retained_stack *row = &self->retained.rows[index];
    const double share = row->bytes / self->retained.bytes;
    switch (column->index) {
    case COLUMN_RETAINED:
        cell_set_figure(cell, row->bytes, format_estimated_bytes(row->bytes));
        break;
    case COLUMN_BAR:
        cell_set_bar(cell, share, heat_role(share));
        break;
    case COLUMN_GAIN:
        cell_set_figure(cell, row->bytes_per_s, format_gain(row->bytes_per_s));
        break;
    case COLUMN_SAMPLES:
        cell_set_figure(cell, row->samples, format_count(row->samples));
        break;
    case COLUMN_PID:
        cell_set_figure(cell, row->pid, format_id(row->pid));
        break;
    default:
        cell_set_text(cell, self->sites[index], ROLE_PLAIN);
    }
}

static void describe(const struct pane *pane, size_t index, struct buffer *out)
{
    const struct retained_rows *self = (const struct retained_rows *)pane;
    const struct function *frames[STACK_MAX_DEPTH];
    size_t depth = stack_frames(pane->state->snapshot, self->retained.rows[index].stack, frames);
    while (depth-- && out->size < PANE_TEXT_SIZE) {
        fit_symbol(out, function_label(pane->state->snapshot, frames[depth]), FOOTER_NAME_WIDTH,
                   false);
        buffer_add_text(out, depth ? " < " : "");
    }
}

const struct pane_kind resident_pane = {
    .size = sizeof(struct pane),
    .load = load_size,
    .draw = draw_size,
};

const struct pane_kind retained_pane = {
    .size = sizeof(struct retained_rows),
    .filter = FILTER_FUNCTIONS,
    .sort = "retained",
    .hints = {{ACTION_FILTER, "filter"}, {ACTION_ANNOTATE, "annotate"}},
    .load = load,
    .unload = unload,
    .read = read_cell,
    .describe = describe,
    .function = function_at,
};
