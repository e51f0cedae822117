/* System calls: by call, file or peer, and calling function, or by one of the three. */
#include "model/syscalls/syscalls.h"

#include <math.h>
#include <stdio.h>

#include "base/text/text.h"
#include "model/query/function_names.h"
#include "ui/views/pane.h"

enum {
    COLUMN_RATE,
    COLUMN_TIME,
    COLUMN_ERRORS,
    COLUMN_BYTES,
    COLUMN_CALL,
    COLUMN_OBJECT,
    COLUMN_FUNCTION,
};

static const struct column_def defs[] = {
    [COLUMN_RATE] = {"calls", "CALLS/s", COLUMN_NUMBER, 7, 0, false},
    [COLUMN_TIME] = {"time", "TIME/s", COLUMN_NUMBER, 7, 1, false},
    [COLUMN_ERRORS] = {"errors", "ERR/s", COLUMN_NUMBER, 6, 3, false},
    [COLUMN_BYTES] = {"bytes", "BYTES/s", COLUMN_NUMBER, 7, 2, false},
    [COLUMN_CALL] = {"call", "CALL", COLUMN_TEXT, 12, 0, false},
    [COLUMN_OBJECT] = {"name", "FILE OR PEER", COLUMN_SYMBOL, 16, 0, true},
    [COLUMN_FUNCTION] = {"symbol", "FUNCTION", COLUMN_SYMBOL, 14, 0, true},
};

static const struct {
    const char *title;
    enum syscall_grouping grouping;
    unsigned left_out;
} variants[] = {
    {"System calls", SYSCALLS_BY_ALL, 0},
    {"System calls by call", SYSCALLS_BY_CALL, 1U << COLUMN_OBJECT | 1U << COLUMN_FUNCTION},
    {"System calls by file or peer", SYSCALLS_BY_OBJECT, 1U << COLUMN_CALL | 1U << COLUMN_FUNCTION},
    {"System calls by function", SYSCALLS_BY_FUNCTION, 1U << COLUMN_CALL | 1U << COLUMN_OBJECT},
};

struct syscalls {
    struct pane pane;
    struct syscall_table calls;
    size_t variant;
};

static void load(struct pane *pane)
{
    struct syscalls *syscalls = (struct syscalls *)pane;
    pane_set_title(pane, variants[syscalls->variant].title, true);
    if (!snapshot_has(pane->state->snapshot, EVIDENCE_SYSCALLS)) {
        pane_set_unwatched(
            pane, "System calls are not watched",
            "They are once the target spends its time in the kernel, or from the start "
            "with --syscalls.");
        return;
    }
    const struct query query = state_query(pane->state, FILTER_DATA);
    syscalls->calls =
        syscalls_of(pane->state->snapshot, &query, variants[syscalls->variant].grouping);
    for (size_t i = 0; i < syscalls->calls.rows.count; i++) {
        const struct syscall_row *row = &syscalls->calls.rows.items[i];
        if (fmax(row->figures[SYSCALL_COUNT], row->figures[SYSCALL_SEEN]) >= 0.5) /* or faded */
            table_add_row(&pane->table, row->key, i, false);
    }
    table_add_columns(&pane->table, defs, COUNT_OF(defs), variants[syscalls->variant].left_out);
    if (pane->table.rows.count)
        pane_set_note(pane, "%s", syscalls->calls.estimated ? "~ estimated" : "exact");
    else if (!pane_explain_unwatched(pane, EVIDENCE_SYSCALLS))
        pane_set_empty(pane, "No system calls were seen", NULL);
}

static void unload(struct pane *pane)
{
    syscall_table_free(&((struct syscalls *)pane)->calls);
}

static const struct syscall_row *row_at(const struct pane *pane, size_t index)
{
    return &((const struct syscalls *)pane)->calls.rows.items[index];
}

static const struct function *function_at(const struct pane *pane, size_t index)
{
    return row_at(pane, index)->function;
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    static const struct {
        enum syscall_figure figure;
        struct figure (*format)(double);
    } rates[] = {
        [COLUMN_RATE] = {SYSCALL_COUNT, format_count},
        [COLUMN_TIME] = {SYSCALL_NS, format_time},
        [COLUMN_ERRORS] = {SYSCALL_ERRORS, format_count},
        [COLUMN_BYTES] = {SYSCALL_BYTES, format_bytes},
    };
    const struct syscall_row *row = row_at(owner, index);
    if (column->index == COLUMN_CALL) {
        cell_set_text(cell, row->name, ROLE_ACCENT);
    } else if (column->index == COLUMN_OBJECT) {
        cell_set_text(cell,
                      text_base_name(row->object)[0] == '*' || strlen(row->object) <= 16
                          ? row->object
                          : text_base_name(row->object),
                      ROLE_PLAIN);
    } else if (column->index == COLUMN_FUNCTION) {
        cell_set_text(cell,
                      row->function ? function_label(((const struct pane *)owner)->state->snapshot,
                                                     row->function)
                                    : "",
                      row->function ? function_role(row->function) : ROLE_PLAIN);
    } else {
        const double rate = row->figures[rates[column->index].figure] /
                            ((const struct syscalls *)owner)->calls.seconds;
        struct figure figure;
        snprintf(figure.text, sizeof(figure.text), "%s%.16s",
                 row->estimated && !isnan(rate) ? "~" : "", rates[column->index].format(rate).text);
        cell_set_figure(cell, rate, figure);
    }
}

static void describe(const struct pane *pane, size_t index, struct buffer *out)
{
    const struct syscall_row *row = row_at(pane, index);
    const double *figures = row->figures;
    text_add_printable(out, row->object);
    if (figures[SYSCALL_COUNT] > 0)
        buffer_printf(out, "\nEach call: %s, %s",
                      format_time(figures[SYSCALL_NS] / figures[SYSCALL_COUNT]).text,
                      format_bytes(figures[SYSCALL_BYTES] / figures[SYSCALL_COUNT]).text);
    else
        buffer_add_text(out, "\nSeen in samples, but not counted: that takes root");
}

static bool input(struct pane *pane, const struct input *input)
{
    struct syscalls *syscalls = (struct syscalls *)pane;
    if (input->action != ACTION_VARIANT)
        return false;
    syscalls->variant = (syscalls->variant + 1) % COUNT_OF(variants);
    pane->table.pinned = false;
    pane_invalidate(pane);
    return true;
}

const struct pane_kind syscalls_pane = {
    .size = sizeof(struct syscalls),
    .filter = FILTER_DATA,
    .sort = "calls",
    .hints = {{ACTION_VARIANT, "regroup"},
              {ACTION_FILTER, "filter"},
              {ACTION_ANNOTATE, "annotate"}},
    .load = load,
    .unload = unload,
    .read = read_cell,
    .input = input,
    .describe = describe,
    .function = function_at,
};
