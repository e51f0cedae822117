/* One function's source and disassembly, with where its samples fall. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text/text.h"
#include "model/query/function_names.h"
#include "model/query/function_profile.h"
#include "ui/views/pane.h"
#include "ui/widgets/draw.h"

enum {
    COLUMN_SHARE_OF_FUNCTION,
    COLUMN_BAR,
    COLUMN_CODE,
};

static const struct column_def defs[] = {
    [COLUMN_SHARE_OF_FUNCTION] = {"self", "SELF", COLUMN_NUMBER, 6, 0, false},
    [COLUMN_BAR] = {"bar", "", COLUMN_TEXT, 6, 1, false},
    [COLUMN_CODE] = {"code", "CODE", COLUMN_TEXT, 40, 0, true},
};

enum {
    TAB_WIDTH = 4,
    MOST_ROWS_IN_SIGHT = 8, /* below the selected one, on a small screen */
};

struct annotated_line {
    const struct listing_line *line; /* NULL when there is no listing */
    uint64_t address;
    double percent;
    bool is_line_number; /* `address` is, as in a script */
};

struct annotation {
    struct pane pane;
    VEC(struct annotated_line) lines;
    bool source_only;
    bool wants_centring;
};

/* Adds up the samples in an instruction's bytes. The addresses are sorted. */
static double percent_within(const struct address_table *addresses, uint64_t start, uint64_t size)
{
    size_t low = 0;
    for (size_t high = addresses->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (addresses->rows[middle].address < start)
            low = middle + 1;
        else
            high = middle;
    }
    double percent = 0;
    for (; low < addresses->count && addresses->rows[low].address - start < size; low++)
        percent += addresses->rows[low].percent;
    return percent;
}

static int compare_source_lines(const void *left, const void *right)
{
    const struct listing_line *a = ((const struct annotated_line *)left)->line;
    const struct listing_line *b = ((const struct annotated_line *)right)->line;
    const int order = strcmp(a->file ? a->file : "", b->file ? b->file : "");
    return order ? order : COMPARE(a->line, b->line);
}

/* The compiler scatters a line's instructions; this gathers each line's cost again. */
static void merge_source_lines(struct annotation *annotation)
{
    struct annotated_line *lines = annotation->lines.items;
    size_t kept = 0;
    vec_sort(&annotation->lines, compare_source_lines);
    for (size_t i = 0; i < annotation->lines.count; i++) {
        if (kept && compare_source_lines(&lines[kept - 1], &lines[i]) == 0)
            lines[kept - 1].percent += lines[i].percent;
        else
            lines[kept++] = lines[i];
    }
    annotation->lines.count = kept;
}

static void load_listing(struct annotation *annotation, const struct listing *listing,
                         const struct address_table *addresses)
{
    const bool source_only = annotation->source_only && listing->files.count;
    ptrdiff_t source = -1;
    vec_each (line, &listing->lines) {
        struct annotated_line row = {line, line->address, 0, false};
        if (line->kind == LISTING_SOURCE)
            source = (ptrdiff_t)annotation->lines.count;
        row.percent = percent_within(addresses, line->address, line->size);
        if (line->kind == LISTING_SOURCE || !source_only)
            vec_push(&annotation->lines, row);
        if (source >= 0 && line->kind != LISTING_SOURCE)
            annotation->lines.items[source].percent += row.percent;
    }
    if (source_only)
        merge_source_lines(annotation);
}

/* A line with much inlined code may start at the prologue, pages away from its hot instruction. */
static bool has_cost_out_of_sight(const struct annotation *annotation, int position)
{
    const struct annotated_line *lines = annotation->lines.items;
    if (!lines[position].line || lines[position].line->kind != LISTING_SOURCE)
        return false;
    double distant = 0;
    for (int i = position + 1;
         i < (int)annotation->lines.count && lines[i].line->kind != LISTING_SOURCE; i++)
        distant += i > position + MOST_ROWS_IN_SIGHT ? lines[i].percent : 0;
    return distant > lines[position].percent / 2;
}

/* The hottest row below `limit`, or -1. Source lines win a tie with their only instruction. */
static int hottest_below(const struct annotation *annotation, double limit)
{
    int best = -1;
    for (int i = 0; i < (int)annotation->lines.count; i++) {
        const double percent = annotation->lines.items[i].percent;
        if (percent < limit && percent > (best < 0 ? 0 : annotation->lines.items[best].percent) &&
            !has_cost_out_of_sight(annotation, i))
            best = i;
    }
    return best;
}

static void jump_to_hottest(struct annotation *annotation, double limit)
{
    int position = hottest_below(annotation, limit);
    if (position < 0)
        position = hottest_below(annotation, INFINITY);
    if (position < 0)
        return;
    table_select(&annotation->pane.table, position);
    annotation->wants_centring = true;
}

static void load_lines(struct annotation *annotation, const struct listing *listing)
{
    struct pane *pane = &annotation->pane;
    const struct query query = state_query(pane->state, FILTER_NONE);
    struct address_table addresses = addresses_of(pane->state->snapshot, &query, pane->function);
    const struct function *function = snapshot_function(pane->state->snapshot, pane->function);
    const bool in_script =
        function && !function->start &&
        (function->language == LANGUAGE_PYTHON || function->language == LANGUAGE_JAVA ||
         function->language == LANGUAGE_JAVASCRIPT);
    if (listing)
        load_listing(annotation, listing, &addresses);
    if (!annotation->lines.count)
        for (size_t i = 0; i < addresses.count; i++)
            vec_push(&annotation->lines,
                     (struct annotated_line){NULL, addresses.rows[i].address,
                                             addresses.rows[i].percent, in_script});
    pane_set_note(pane, "%s of all · %s",
                  format_percent(100 * addresses.weight / addresses.totals.weight).text,
                  pane_count_samples(pane, addresses.samples).text);
    address_table_free(&addresses);
}

static void load(struct pane *pane)
{
    struct annotation *annotation = (struct annotation *)pane;
    struct view_state *state = pane->state;
    const struct function *function = snapshot_function(state->snapshot, pane->function);
    struct buffer title = {0};
    fit_symbol(&title, function ? function_label(state->snapshot, function) : "Annotation",
               TITLE_NAME_WIDTH, false);
    pane_set_title(pane, buffer_text(&title), true);
    buffer_free(&title);
    const struct listing *listing = state_listing(state, pane->function);
    if (!listing && state->backend.annotate) {
        pane_set_empty(pane, "Reading the code and its debug information…", "");
        return;
    }
    load_lines(annotation, listing);
    table_add_columns(&pane->table, defs, COUNT_OF(defs), 0);
    for (size_t i = 0; i < annotation->lines.count; i++)
        table_add_row(&pane->table, i, i, false);
    if (!pane->table.pinned)
        jump_to_hottest(annotation, INFINITY);
    if (!annotation->lines.count)
        pane_set_empty(pane, "No code to show", listing && listing->note ? listing->note : "");
}

static void unload(struct pane *pane)
{
    vec_free(&((struct annotation *)pane)->lines);
}

static void draw(struct pane *pane, struct canvas *canvas, struct rect area, bool focused)
{
    struct annotation *annotation = (struct annotation *)pane;
    const struct listing *listing = state_listing(pane->state, pane->function);
    const char *note = listing ? listing->note : "A recording holds addresses, but not the code.";
    if (note) {
        const int height = paragraph_height(canvas, note, area.width - 2);
        struct rect footer = rect_inset(rect_take_bottom(&area, height), 1, 0);
        draw_paragraph(canvas, &footer, ROLE_WARNING, note);
    }
    pane->table.area = area;
    if (annotation->wants_centring)
        table_jump(&pane->table, pane->table.cursor);
    annotation->wants_centring = false;
    table_draw(&pane->table, canvas, area, focused);
}

static void write_code(struct canvas *canvas, struct rect *area, enum role role, const char *text)
{
    const int start = area->x;
    while (*text && area->width) {
        const size_t length = strcspn(text, "\t");
        char *part = xstrndup(text, length);
        canvas_write(canvas, area, role, part);
        free(part);
        text += length + (text[length] == '\t');
        rect_take_left(area, TAB_WIDTH - (area->x - start) % TAB_WIDTH);
    }
}

static void paint_code(struct canvas *canvas, struct rect area, const struct table_cell *cell)
{
    const struct annotated_line *row = cell->subject;
    const struct listing_line *line = row->line;
    if (line && line->kind == LISTING_SOURCE) {
        canvas_printf(canvas, &area, ROLE_ACCENT, "%s:%-4u ",
                      line->file ? text_base_name(line->file) : "?", line->line);
        /* Among instructions, indentation says nothing, and costs the end of the line. */
        write_code(canvas, &area, cell->role,
                   line->text + (cell->value > 0 || line->size ? 0 : strspn(line->text, " \t")));
        return;
    }
    if (row->is_line_number)
        canvas_printf(canvas, &area, ROLE_FAINT, row->address ? "line %" PRIu64 : "no line",
                      row->address);
    else
        canvas_printf(canvas, &area, ROLE_FAINT, "%10" PRIx64 "  ", row->address);
    if (line)
        write_code(canvas, &area, cell->role, line->text);
}

static void read_cell(const void *owner, size_t index, const struct column *column,
                      struct table_cell *cell)
{
    const struct annotation *annotation = owner;
    const struct annotated_line *row = &annotation->lines.items[index];
    const struct view_state *state = annotation->pane.state;
    const bool source = row->line && row->line->kind == LISTING_SOURCE;
    const enum role heat = heat_role(row->percent / 100);
    if (column->index == COLUMN_CODE) {
        const bool found = row->line && state->filters[FILTER_LINES][0] &&
                           state_accepts(state, FILTER_LINES, row->line->text);
        const enum role role = row->percent > 0 ? ROLE_PLAIN : ROLE_FAINT;
        cell->role = source ? ROLE_STRONG : role;
        cell->role = found ? ROLE_FLAME_MATCH : cell->role;
        cell->subject = row;
        cell->value = annotation->source_only;
        cell->paint = paint_code;
    } else if (column->index == COLUMN_BAR) {
        cell_set_bar(cell, row->percent / 100, heat);
    } else if (row->percent > 0) {
        cell_set_figure(cell, row->percent, format_percent(row->percent));
        cell->role = source ? ROLE_STRONG : heat;
    }
}

static void jump_to_match(struct annotation *annotation)
{
    struct table *table = &annotation->pane.table;
    const size_t count = annotation->lines.count;
    for (size_t step = 1; step <= count; step++) {
        const size_t index = ((size_t)table->cursor + step) % count;
        const struct listing_line *line = annotation->lines.items[index].line;
        if (line && state_accepts(annotation->pane.state, FILTER_LINES, line->text)) {
            table_jump(table, (int)index);
            return;
        }
    }
}

static bool input(struct pane *pane, const struct input *input)
{
    struct annotation *annotation = (struct annotation *)pane;
    if (pane->empty_message)
        return false;
    if (input->action == ACTION_VARIANT) {
        annotation->source_only = !annotation->source_only;
        pane->table.pinned = false;
        pane_invalidate(pane);
    } else if (input->action != ACTION_NEXT_MATCH) {
        return false;
    } else if (pane->state->filters[FILTER_LINES][0]) {
        jump_to_match(annotation);
    } else {
        jump_to_hottest(annotation, annotation->lines.items[pane->table.cursor].percent);
    }
    return true;
}

static const struct function *function_at(const struct pane *pane, size_t index)
{
    (void)index;
    return snapshot_function(pane->state->snapshot, pane->function);
}

const struct pane_kind annotate_pane = {
    .size = sizeof(struct annotation),
    .filter = FILTER_LINES,
    .follows_function = true,
    .hints = {{ACTION_NEXT_MATCH, "next hottest"},
              {ACTION_VARIANT, "source only"},
              {ACTION_FILTER, "search"},
              {ACTION_CALLERS, "callers"}},
    .load = load,
    .unload = unload,
    .read = read_cell,
    .draw = draw,
    .input = input,
    .function = function_at,
};
