/* Which data the sampled accesses touch: objects, then their pages, then their cache lines. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text/text.h"
#include "model/query/data.h"
#include "model/query/function_names.h"
#include "ui/views/pane.h"
#include "ui/widgets/draw.h"

enum {
    COLUMN_PERCENT,
    COLUMN_BAR,
    COLUMN_SAMPLES,
    COLUMN_LATENCY,
    COLUMN_SOURCE,
    COLUMN_KIND,
    COLUMN_ADDRESS,
    COLUMN_NAME,
    COLUMN_USER,
};

static const struct column_def defs[] = {
    [COLUMN_PERCENT] = {"share", "SHARE", COLUMN_NUMBER, 6, 0, false},
    [COLUMN_BAR] = {"bar", "", COLUMN_TEXT, 10, 4, false},
    [COLUMN_SAMPLES] = {"samples", "SAMPLES", COLUMN_NUMBER, 7, 3, false},
    [COLUMN_LATENCY] = {"latency", "CYCLES", COLUMN_NUMBER, 6, 1, false},
    [COLUMN_SOURCE] = {"source", "FROM", COLUMN_TEXT, 6, 2, false},
    [COLUMN_KIND] = {"kind", "KIND", COLUMN_TEXT, 9, 2, false},
    [COLUMN_ADDRESS] = {"address", "ADDRESS", COLUMN_ID, 16, 0, false},
    [COLUMN_NAME] = {"name", "DATA", COLUMN_SYMBOL, 18, 0, true},
    [COLUMN_USER] = {"symbol", "TOUCHED BY", COLUMN_SYMBOL, 18, 1, true},
};

enum {
    MOST_STRETCH = 48
};

struct data {
    struct pane pane;
    struct data_table accesses;
    enum data_grouping grouping;
    uint32_t object; /* drilled into, or 0 */
};

static void load(struct pane *pane)
{
    static const char *const titles[] = {"Data by object", "Data by page", "Data by cache line"};
    struct data *data = (struct data *)pane;
    const struct snapshot *snapshot = pane->state->snapshot;
    pane_set_title(pane, titles[data->grouping], true);
    if (!pane_require_data(pane))
        return;
    const struct query query = state_query(pane->state, FILTER_DATA);
    data->accesses = data_of(snapshot, &query, data->grouping, data->object);
    if (data->object && data->accesses.count) {
        char title[PANE_TEXT_SIZE];
        snprintf(title, sizeof(title), "%s: %.40s", titles[data->grouping],
                 data->accesses.rows[0].name);
        pane_set_title(pane, title, true);
    }
    double samples = 0;
    unsigned left_out = 1U << COLUMN_LATENCY | 1U << COLUMN_SOURCE;
    for (size_t i = 0; i < data->accesses.count; i++) {
        const struct data_row *row = &data->accesses.rows[i];
        if (rint(row->samples) == 0) /* faded away */
            continue;
        samples += row->samples;
        table_add_row(&pane->table, row->key, i, false);
        if (!isnan(row->latency) || *row->source)
            left_out = 0;
    }
    if (data->grouping == DATA_BY_OBJECT)
        left_out |= 1U << COLUMN_ADDRESS;
    table_add_columns(&pane->table, defs, COUNT_OF(defs), left_out);
    pane->table.most_stretch = MOST_STRETCH;
    pane_set_note(pane, "%s · %s", pane_count_samples(pane, samples).text,
                  snapshot->data_event->name);
    if (!pane->table.rows.count)
        pane_explain_no_samples(pane, &data->accesses.totals);
}

static void unload(struct pane *pane)
{
    data_table_free(&((struct data *)pane)->accesses);
}

static const struct function *function_at(const struct pane *pane, size_t index)
{
    const struct data_row *row = &((const struct data *)pane)->accesses.rows[index];
    return row->user_count ? row->users[0].function : NULL;
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct data_row *row = &((const struct data *)owner)->accesses.rows[index];
    const struct function *user = function_at(owner, index);
    switch (column->index) {
    case COLUMN_PERCENT:
        cell_set_figure(cell, row->percent, format_percent(row->percent));
        break;
    case COLUMN_BAR:
        cell_set_bar(cell, row->percent / 100, heat_role(row->percent / 100));
        break;
    case COLUMN_SAMPLES:
        cell_set_figure(cell, row->samples, format_count(round(row->samples)));
        break;
    case COLUMN_LATENCY:
        cell_set_figure(cell, row->latency, format_count(round(row->latency)));
        break;
    case COLUMN_SOURCE:
        cell_set_text(cell, row->source, ROLE_PLAIN);
        break;
    case COLUMN_KIND:
        cell_set_text(cell, data_kind_name(row->kind), ROLE_ACCENT);
        break;
    case COLUMN_ADDRESS:
        cell->value = (double)row->address;
        cell->text = row->address ? NULL : "elsewhere";
        snprintf(cell->figure.text, sizeof(cell->figure.text), "%" PRIx64, row->address);
        break;
    case COLUMN_NAME:
        cell_set_text(cell, row->name, ROLE_PLAIN);
        break;
    default:
        cell_set_text(cell, user ? user->name : "", user ? function_role(user) : ROLE_PLAIN);
    }
}

static void describe(const struct pane *pane, size_t index, struct buffer *out)
{
    const struct data_row *row = &((const struct data *)pane)->accesses.rows[index];
    text_add_printable(out, row->name);
    buffer_add_text(out, "  ");
    text_add_printable(out, row->module);
    buffer_add_text(out, "\n");
    for (size_t i = 0; i < row->user_count; i++) {
        buffer_add_text(out, i ? ", " : "Touched by ");
        fit_symbol(out, function_label(pane->state->snapshot, row->users[i].function),
                   FOOTER_NAME_WIDTH, false);
        buffer_printf(out, " %s", format_percent(row->users[i].percent).text);
    }
}

static bool input(struct pane *pane, const struct input *input)
{
    struct data *data = (struct data *)pane;
    const ptrdiff_t selected = table_selected(&pane->table);
    if (input->action == ACTION_VARIANT) {
        data->grouping = data->grouping == DATA_BY_LINE ? DATA_BY_OBJECT : data->grouping + 1;
    } else if (input->action == ACTION_ENTER && selected >= 0 && data->grouping != DATA_BY_LINE) {
        data->object = data->accesses.rows[selected].object;
        data->grouping++;
    } else if (input->action == ACTION_BACK && data->grouping != DATA_BY_OBJECT) {
        data->grouping--;
    } else {
        return false;
    }
    if (data->grouping == DATA_BY_OBJECT)
        data->object = 0;
    pane->table.pinned = false;
    pane_invalidate(pane);
    return true;
}

const struct pane_kind data_pane = {
    .size = sizeof(struct data),
    .filter = FILTER_DATA,
    .sort = "share",
    .hints = {{ACTION_ENTER, "look inside"},
              {ACTION_VARIANT, "regroup"},
              {ACTION_FILTER, "filter"},
              {ACTION_ANNOTATE, "annotate"},
              {ACTION_DATA, "data off"}},
    .load = load,
    .unload = unload,
    .read = read_cell,
    .input = input,
    .describe = describe,
    .function = function_at,
};
