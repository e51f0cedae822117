/* Where threads block, and why. */
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/text/text.h"
#include "model/diagnose/wait_ranking.h"
#include "model/query/function_names.h"
#include "ui/views/pane.h"
#include "ui/widgets/draw.h"

enum {
    COLUMN_TIME,
    COLUMN_BAR,
    COLUMN_PERCENT,
    COLUMN_COUNT,
    COLUMN_MEAN,
    COLUMN_P99,
    COLUMN_MAX,
    COLUMN_REASON,
    COLUMN_OBJECT,
    COLUMN_WAKER,
    COLUMN_THREAD,
    COLUMN_FUNCTION,
};

static const struct column_def defs[] = {
    [COLUMN_TIME] = {"time", "WAITED", COLUMN_NUMBER, 8, 0, false},
    [COLUMN_BAR] = {"bar", "", COLUMN_TEXT, 10, 4, false},
    [COLUMN_PERCENT] = {"share", "OF ALL", COLUMN_NUMBER, 6, 3, false},
    [COLUMN_COUNT] = {"count", "WAITS", COLUMN_NUMBER, 6, 2, false},
    [COLUMN_MEAN] = {"mean", "EACH", COLUMN_NUMBER, 6, 3, false},
    [COLUMN_P99] = {"p99", "P99", COLUMN_NUMBER, 6, 4, false},
    [COLUMN_MAX] = {"max", "MAX", COLUMN_NUMBER, 6, 2, false},
    [COLUMN_REASON] = {"reason", "REASON", COLUMN_TEXT, 8, 0, false},
    [COLUMN_OBJECT] = {"object", "ON", COLUMN_TEXT, 14, 4, false},
    [COLUMN_WAKER] = {"woken_by", "WOKEN BY", COLUMN_TEXT, 15, 4, false},
    [COLUMN_THREAD] = {"thread", "THREAD", COLUMN_TEXT, 15, 1, false},
    [COLUMN_FUNCTION] = {"symbol", "WHERE", COLUMN_SYMBOL, 30, 0, true},
};

struct waits {
    struct pane pane;
    struct stack_table stacks;
    double longest;
};

static uint64_t row_id(const struct stack_row *row)
{
    return hash_number(row->stack) ^ row->reason ^
           hash_number(hash_bytes(row->thread, strlen(row->thread)));
}

static void load(struct pane *pane)
{
    struct waits *waits = (struct waits *)pane;
    struct stack_table *stacks = &waits->stacks;
    struct query query = state_query(pane->state, FILTER_FUNCTIONS);
    query.source = SOURCE_WAITS;
    /* The table shows real durations, so its waits must not fade as samples do. */
    query.window = (enum window)pane->state->span;
    pane_set_title(pane, pane->table.sort[0] ? "Waits" : "Waits, stalls first", true);
    if (!pane_require_stacks(pane, SOURCE_WAITS))
        return;
    *stacks = waits_of(pane->state->snapshot, &query, STACKS_BY_THREAD_NAME);
    const bool uncounted = pane->state->snapshot->waits_estimated;
    table_add_columns(&pane->table, defs, COUNT_OF(defs),
                      uncounted ? 1U << COLUMN_COUNT | 1U << COLUMN_MEAN | 1U << COLUMN_P99 : 0);
    waits->longest = 0;
    for (size_t i = 0; i < stacks->count; i++) {
        table_add_row(&pane->table, row_id(&stacks->rows[i]), i, false);
        waits->longest = fmax(waits->longest, stacks->rows[i].weight);
    }
    const double queued = waits_queued_percent(pane->state->snapshot, &query);
    if (isnan(queued))
        pane_note_weight(pane, &query, &stacks->totals);
    else
        pane_set_note(pane, "%s%s waited, %.0f%% of it for a CPU", uncounted ? "~" : "",
                      format_time(stacks->totals.weight).text, queued);
    if (!stacks->count && stacks->totals.weight > 0)
        pane_explain_no_samples(pane, &stacks->totals);
    else if (!stacks->count && !pane_explain_unwatched(pane, EVIDENCE_WAITS))
        pane_set_empty(pane, "No thread was blocked", "");
}

static void unload(struct pane *pane)
{
    stack_table_free(&((struct waits *)pane)->stacks);
}

static const struct function *function_at(const struct pane *pane, size_t index)
{
    const struct stack_row *row = &((const struct waits *)pane)->stacks.rows[index];
    return stack_culprit(pane->state->snapshot, row->stack);
}

/* The blocking call is omitted if the program's own function would not fit after it. Wrappers
 * for waiting, which many rows would share, are left out. */
static void paint_site(struct canvas *canvas, struct rect area, const struct table_cell *cell)
{
    static const char separator[] = " < ";
    const struct waits *waits = cell->subject;
    const struct snapshot *snapshot = waits->pane.state->snapshot;
    const struct wait_site site =
        wait_site_of(snapshot, waits->stacks.rows[(size_t)cell->value].stack);
    const int gap = (int)strlen(separator);
    const int start = area.x;
    const size_t first = wait_site_past_wrappers(&site);
    const char *lead = first ? " < .. < " : separator;
    const char *own = site.frame_count ? function_label(snapshot, site.frames[first]) : NULL;
    if (site.call && (!own || canvas_measure(canvas, site.call) + (int)strlen(lead) +
                                      canvas_measure(canvas, own) <=
                                  area.width))
        draw_name(canvas, &area, own ? ROLE_FAINT : cell->role, site.call);
    for (size_t i = first; i < site.frame_count; i++) {
        const char *name = function_label(snapshot, site.frames[i]);
        if (i > first && gap + canvas_measure(canvas, name) > area.width)
            break;
        canvas_write(canvas, &area, ROLE_FAINT, i > first ? separator : area.x > start ? lead : "");
        draw_name(canvas, &area, cell->role, name);
    }
    if (!wait_site_name(&site))
        canvas_write(canvas, &area, ROLE_FAINT, "[no stack]");
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct waits *waits = owner;
    const struct stack_row *row = &waits->stacks.rows[index];
    const struct snapshot *snapshot = waits->pane.state->snapshot;
    const char *estimate = snapshot_estimates_waits(snapshot) ? "~" : NULL;
    const double mean = row->samples > 0 ? row->weight / row->samples : NAN;
    const struct function *function = NULL;
    switch (column->index) {
    case COLUMN_TIME:
        cell_set_figure(cell, row->weight, format_time(row->weight));
        cell->mark = estimate;
        break;
    case COLUMN_BAR:
        cell_set_bar(cell, row->weight / waits->longest, ROLE_BLOCKED);
        break;
    case COLUMN_PERCENT:
        cell_set_figure(cell, row->percent, format_percent(row->percent));
        cell->mark = estimate;
        break;
    case COLUMN_COUNT:
        cell_set_figure(cell, row->samples, format_count(row->samples));
        break;
    case COLUMN_MEAN:
        cell_set_figure(cell, mean, format_time(mean));
        break;
    case COLUMN_P99:
        cell_set_figure(cell, row->p99_ns, format_time(row->p99_ns));
        break;
    case COLUMN_MAX:
        cell_set_figure(cell, row->max_ns, format_time(row->max_ns));
        break;
    case COLUMN_OBJECT:
        cell_set_text(cell, row->object ? text_base_name(row->object) : "", ROLE_PLAIN);
        break;
    case COLUMN_WAKER:
        cell_set_text(cell, row->woken_by.tid ? row->woken_by.name : "", ROLE_PLAIN);
        break;
    case COLUMN_REASON:
        cell_set_text(cell, wait_reason_name(row->reason),
                      row->rank == WAIT_STALL ? ROLE_WARNING : ROLE_PLAIN);
        break;
    case COLUMN_THREAD:
        cell_set_text(cell, row->thread, ROLE_PLAIN);
        break;
    default:
        function = function_at(owner, index);
        cell_set_text(cell,
                      function
                          ? function_label(((const struct pane *)owner)->state->snapshot, function)
                          : "(stack unknown)",
                      function ? function_role(function) : ROLE_FAINT);
        cell->value = (double)index;
        cell->subject = waits;
        cell->paint = function ? paint_site : NULL;
    }
    if (row->rank == WAIT_IDLE)
        cell->role = ROLE_FAINT;
}

/* What is waited on and for whom, then the program's own frames, innermost first. */
static void describe(const struct pane *pane, size_t index, struct buffer *out)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const struct stack_row *row = &((const struct waits *)pane)->stacks.rows[index];
    format_wait_link(out, row);
    buffer_add_text(out, out->size ? ": " : "");
    const size_t lead = out->size;
    for (size_t i = stack_frames(pane->state->snapshot, row->stack, frames); i > 0; i--) {
        if (frames[i - 1]->module->kernel && !frames[0]->module->kernel)
            continue;
        buffer_add_text(out, out->size > lead ? " < " : "");
        fit_symbol(out, function_label(pane->state->snapshot, frames[i - 1]), FOOTER_NAME_WIDTH,
                   false);
    }
}

static bool input(struct pane *pane, const struct input *input)
{
    if (input->action != ACTION_ENTER)
        return false;
    state_open(pane->state, VIEW_FLAME, 0);
    return true;
}

const struct pane_kind waits_pane = {
    .size = sizeof(struct waits),
    .filter = FILTER_FUNCTIONS,
    .sort = "",
    .hints = {{ACTION_ENTER, "flame graph"},
              {ACTION_CALLERS, "callers"},
              {ACTION_FILTER, "filter"},
              {ACTION_SORT_RIGHT, "sort"},
              {ACTION_OFF_CPU, "waits off"}},
    .load = load,
    .unload = unload,
    .read = read_cell,
    .input = input,
    .describe = describe,
    .function = function_at,
};
