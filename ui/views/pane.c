#include "ui/views/pane.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ui/widgets/draw.h"

enum {
    FOOTER_ROWS = 2,
    LEAST_HEIGHT_FOR_FOOTER = 16,
    EMPTY_MESSAGE_ROWS = 3,
};

struct pane *pane_create(const struct pane_kind *kind, struct view_state *state)
{
    struct pane *pane = xcalloc(1, kind->size);
    pane->kind = kind;
    pane->state = state;
    pane->table.read = kind->read;
    pane->table.owner = pane;
    pane->table.fixed_order = !kind->sort;
    table_set_sort(&pane->table, kind->sort);
    return pane;
}

void pane_destroy(struct pane *pane)
{
    if (pane->kind->unload)
        pane->kind->unload(pane);
    if (pane->kind->destroy)
        pane->kind->destroy(pane);
    table_free(&pane->table);
    free(pane);
}

void pane_refresh(struct pane *pane)
{
    const struct view_state *state = pane->state;
    if (pane->kind->follows_function && pane->function != state->location.function) {
        pane->function = state->location.function;
        pane->table.pinned = false;
        pane_invalidate(pane);
    }
    if (pane->generation == state->generation)
        return;
    pane->generation = state->generation;
    if (pane->kind->unload)
        pane->kind->unload(pane);
    table_clear(&pane->table);
    pane->title[0] = pane->note[0] = '\0';
    pane->qualified = false;
    pane->remedy = ACTION_NONE;
    pane_set_empty(pane, NULL, "");
    pane->kind->load(pane);
    table_finish(&pane->table);
    if (pane->table.rows.count > pane->most_rows)
        pane->most_rows = pane->table.rows.count;
}

void pane_invalidate(struct pane *pane)
{
    pane->generation = 0;
}

static enum pane_border effective_border(const struct pane *pane, enum pane_border border)
{
    return border == BORDER_NONE && pane->qualified ? BORDER_RULE : border;
}

int pane_height(struct pane *pane, enum pane_border border)
{
    static const int border_rows[] = {[BORDER_NONE] = 0, [BORDER_RULE] = 1, [BORDER_BOX] = 2};
    pane_refresh(pane);
    const int lanes = int_max(1, pane->table.lanes);
    const int rows = 1 + ((int)pane->most_rows + lanes - 1) / lanes;
    return border_rows[effective_border(pane, border)] +
           int_max(rows, pane->empty_message ? EMPTY_MESSAGE_ROWS : 0);
}

static void draw_note(const struct pane *pane, struct canvas *canvas, struct rect line)
{
    static const char separator[] = " · ";
    struct phrase note;
    memcpy(note.text, pane->note, sizeof(note.text));
    while (canvas_measure(canvas, note.text) + 2 > line.width && strstr(note.text, separator)) {
        char *last = strstr(note.text, separator);
        for (char *next; (next = strstr(last + 1, separator));)
            last = next;
        *last = '\0';
    }
    line = rect_take_right(&line, canvas_measure(canvas, note.text) + 2);
    if (note.text[0])
        canvas_printf(canvas, &line, ROLE_FAINT, " %s ", note.text);
}

static struct rect draw_border(const struct pane *pane, struct canvas *canvas, struct rect area,
                               enum pane_border border, bool focused)
{
    if (border == BORDER_NONE)
        return area;
    struct rect inside = area;
    struct rect top = rect_take_top(&inside, 1);
    if (border == BORDER_BOX)
        inside = draw_box(canvas, area, NULL, focused);
    else
        canvas_fill(canvas, top, "─", focused ? ROLE_ACCENT : ROLE_BORDER);
    top = rect_inset(top, border == BORDER_BOX ? 2 : 1, 0);
    canvas_printf(canvas, &top, focused ? ROLE_KEY : ROLE_STRONG, " %s ", pane->title);
    rect_take_left(&top, 1);
    draw_note(pane, canvas, top);
    return inside;
}

/* The footer takes spare rows, and in a tall pane some of the table's. */
static void draw_footer(const struct pane *pane, struct canvas *canvas, struct rect *area)
{
    const ptrdiff_t selected = table_selected(&pane->table);
    const int spare = area->height - 1 - (int)pane->table.rows.count;
    if (selected < 0 || (spare <= FOOTER_ROWS && area->height < LEAST_HEIGHT_FOR_FOOTER))
        return;
    struct buffer text = {0};
    pane->kind->describe(pane, (size_t)selected, &text);
    const int needed = paragraph_height(canvas, buffer_text(&text), area->width - 2);
    const int rows = int_clamp(needed, FOOTER_ROWS, spare - 1);
    struct rect footer = rect_inset(rect_take_bottom(area, rows), 1, 0);
    canvas_fill(canvas, rect_inset(rect_take_bottom(area, 1), 1, 0), "·", ROLE_BORDER);
    draw_paragraph(canvas, &footer, ROLE_FAINT, buffer_text(&text));
    buffer_free(&text);
}

void pane_draw(struct pane *pane, struct canvas *canvas, struct rect area, enum pane_border border,
               bool focused)
{
    pane_refresh(pane);
    area = draw_border(pane, canvas, area, effective_border(pane, border), focused);
    if (pane->empty_message) {
        draw_empty_message(canvas, area, pane->empty_message, pane->advice);
        return;
    }
    if (pane->kind->describe && focused)
        draw_footer(pane, canvas, &area);
    if (pane->kind->draw)
        pane->kind->draw(pane, canvas, area, focused);
    else
        table_draw(&pane->table, canvas, area, focused);
}

bool pane_input(struct pane *pane, struct input *input)
{
    pane_refresh(pane);
    if (pane->empty_message && input->action == ACTION_ENTER) {
        input->action = pane->remedy;
        return false;
    }
    if (pane->table.columns.count && pane->table.rows.count && table_input(&pane->table, input)) {
        if (pane->kind->moved && pane->table.pinned)
            pane->kind->moved(pane, (size_t)table_selected(&pane->table));
        return true;
    }
    return pane->kind->input && pane->kind->input(pane, input);
}

const struct function *pane_selected_function(struct pane *pane)
{
    pane_refresh(pane);
    const ptrdiff_t row = table_selected(&pane->table);
    return row >= 0 && pane->kind->function ? pane->kind->function(pane, (size_t)row) : NULL;
}

const char *pane_selected_event(struct pane *pane)
{
    pane_refresh(pane);
    const ptrdiff_t row = table_selected(&pane->table);
    return row >= 0 && pane->kind->event_name ? pane->kind->event_name(pane, (size_t)row) : NULL;
}

void pane_annotate(struct pane *pane)
{
    const struct function *function = pane_selected_function(pane);
    if (function && function->inlined && pane->kind->container)
        function = pane->kind->container(pane, (size_t)table_selected(&pane->table));
    if (function && !function->inlined)
        state_open(pane->state, VIEW_ANNOTATE, function->id);
    else
        state_say(pane->state, "Inlined code has no listing of its own: annotate its caller");
}

void pane_set_title(struct pane *pane, const char *title, bool follows_subject)
{
    const char *subject = follows_subject ? state_subject(pane->state) : NULL;
    const char *filter = pane->state->filters[pane->kind->filter];
    snprintf(pane->title, sizeof(pane->title), "%s%s%s%s%s", title, subject ? " in " : "",
             subject ? subject : "", *filter ? " /" : "", filter);
    pane->qualified = subject || *filter;
}

void pane_set_note(struct pane *pane, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(pane->note, sizeof(pane->note), format, arguments);
    va_end(arguments);
}

void pane_set_empty(struct pane *pane, const char *empty_message, const char *advice)
{
    pane->empty_message = empty_message;
    pane->advice = advice ? advice : "";
}

struct pane_need {
    const char *absence;
    const char *offer;
    const char *afterwards;
    enum action action;
    const char *for_perf; /* in place of `afterwards`, for a perf.data file */
};

static bool require(struct pane *pane, bool present, const struct pane_need *feature)
{
    if (present)
        return true;
    const bool live = state_is_live(pane->state);
    const struct snapshot_event *leading = pane->state->snapshot->leading;
    const char *again = leading && leading->from_samples ? feature->for_perf : feature->afterwards;
    pane_set_empty(pane, feature->absence, live ? feature->offer : again);
    pane->remedy = live ? feature->action : ACTION_NONE;
    return false;
}

bool pane_require_samples(struct pane *pane)
{
    static const struct pane_need sampling = {"Sampling is off", "Press s to choose an event.",
                                              "This run took no samples.", ACTION_SAMPLED_EVENT,
                                              NULL};
    return require(pane, pane->state->snapshot->leading != NULL, &sampling);
}

bool pane_require_stacks(struct pane *pane, enum source source)
{
    static const struct pane_need graphs = {
        "Call graphs are off", "Press g to turn them on, and see who calls the hot code.",
        "Measure again with -g to see who calls the hot code.", ACTION_CALL_GRAPH,
        "Record again with perf record -g to see who calls the hot code."};
    static const struct pane_need waits = {
        "Waiting is not measured",
        "Press w to turn it on, and see where threads block, why, and for how long. It slows a "
        "program that switches very often.",
        "Measure again with --off-cpu to see where threads block.", ACTION_OFF_CPU,
        "Measure again with perftop --off-cpu to see where threads block."};
    const struct snapshot *snapshot = pane->state->snapshot;
    if (source == SOURCE_WAITS)
        return require(pane, snapshot_has(snapshot, EVIDENCE_WAITS), &waits);
    return pane_require_samples(pane) &&
           require(pane, snapshot->call_graph != CALL_GRAPH_NONE, &graphs);
}

void pane_set_unwatched(struct pane *pane, const char *title, const char *hint)
{
    const struct snapshot_event *leading = pane->state->snapshot->leading;
    pane_set_empty(pane, title,
                   leading && leading->from_samples
                       ? "A perf.data file does not give this. Measure the program with perftop."
                       : hint);
}

bool pane_require_data(struct pane *pane)
{
    static const struct pane_need data = {
        "Data addresses are not sampled",
        "Press D to turn that on, and see which variables, mappings and pages the program touches.",
        "Measure again with --data to see which data the program touches.", ACTION_DATA,
        "Record again with perf record -d to see which data the program touches."};
    return require(pane, pane->state->snapshot->data_event != NULL, &data);
}

/* Old samples fade out of a recent window. The help says how fast. */
struct phrase pane_count_samples(const struct pane *pane, double samples)
{
    const bool recent = state_query(pane->state, FILTER_NONE).window == WINDOW_RECENT;
    struct phrase phrase;
    snprintf(phrase.text, sizeof(phrase.text), "%s %ssample%s%s", format_count(round(samples)).text,
             recent ? "recent " : "", round(samples) == 1 ? "" : "s", recent ? " (t: all)" : "");
    return phrase;
}

void pane_note_weight(struct pane *pane, const struct query *query,
                      const struct query_totals *totals)
{
    const struct snapshot *snapshot = pane->state->snapshot;
    if (query->source == SOURCE_WAITS)
        pane_set_note(pane, "%s%s waited%s", snapshot_estimates_waits(snapshot) ? "~" : "",
                      format_time(totals->weight).text,
                      query->window == WINDOW_RECENT ? " recently (t: all)" : "");
    else
        pane_set_note(pane, "%s · %s%s", pane_count_samples(pane, totals->samples).text,
                      snapshot->leading->name,
                      snapshot->samples_user_only ? ", user mode only" : "");
}

bool pane_explain_no_samples(struct pane *pane, const struct query_totals *totals)
{
    const struct view_state *state = pane->state;
    const bool filtered = totals->weight > 0 && state->filters[pane->kind->filter][0];
    if (filtered)
        pane_set_empty(pane, "Nothing matches the filter", "Esc clears it.");
    else if (state->snapshot->paused)
        pane_set_empty(pane, "No samples: measuring is paused", "p resumes it.");
    else
        pane_set_empty(pane, state->snapshot->ended ? "No samples were taken" : "No samples yet",
                       "");
    return filtered || state->snapshot->paused || state->snapshot->ended;
}

bool pane_explain_unwatched(struct pane *pane, enum evidence_kind kind)
{
    const struct view_state *state = pane->state;
    if (state->span == SPAN_TOTAL || state->snapshot->evidence_seconds[kind][state->span] > 0)
        return false;
    pane_set_empty(pane, "Not watched in this interval", "t shows what was seen in the whole run.");
    return true;
}

const struct function *tree_container(const struct call_tree *tree, enum tree_direction direction,
                                      size_t index)
{
    while (direction == TREE_TOP_DOWN && index && tree->nodes[index].function->inlined)
        index = tree->nodes[index].parent;
    return tree->nodes[index].function;
}

enum role function_role(const struct function *function)
{
    if (function->module->kernel)
        return ROLE_KERNEL;
    return function->nameless || function->inlined ? ROLE_FAINT : ROLE_PLAIN;
}
