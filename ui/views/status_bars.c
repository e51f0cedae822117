#include "ui/views/status_bars.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ui/panes/counters/thread_list.h"
#include "ui/term/child_terminal.h"
#include "ui/views/summary.h"
#include "ui/widgets/draw.h"
#include "ui/widgets/value_marks.h"

enum {
    WORDS_SIZE = 64,
    LEAST_COMMAND_WIDTH = 12,
    PADDED_TABS_WIDTH = 92,
    HIGH_OVERHEAD_PERCENT = 10,
    TAB_KEY_WIDTH = 2,
    MOST_MESSAGE_ROWS = 4,
};

static void draw_badge(struct canvas *canvas, struct rect *line, enum role role, const char *words)
{
    char text[WORDS_SIZE + 2];
    snprintf(text, sizeof(text), " %s ", words);
    canvas_write_right(canvas, line, role, text);
    rect_take_right(line, 1);
}

static void draw_ending(const struct snapshot *last, struct canvas *canvas, struct rect *line)
{
    char words[WORDS_SIZE];
    snprintf(words, sizeof(words), "exited with status %d", last->exit_code);
    if (last->exit_code >= 0)
        draw_badge(canvas, line, last->exit_code ? ROLE_ALERT : ROLE_BADGE, words);
    else
        draw_badge(canvas, line, ROLE_ALERT, last->target_gone ? "target exited" : "run ended");
}

static void draw_states(const struct view_state *state, struct canvas *canvas, struct rect *line)
{
    const struct snapshot *newest = state_newest(state);
    char words[WORDS_SIZE];
    if (newest->ended && !state->rewound)
        draw_ending(newest, canvas, line);
    else if (state->snapshot->paused)
        draw_badge(canvas, line, ROLE_ALERT, "paused");
    if (state->rewound) {
        const double ago = newest->elapsed_s - state->snapshot->elapsed_s;
        snprintf(words, sizeof(words), "%s ago",
                 (round(ago) < 1 ? format_time(ago * 1e9) : elapsed_figure(ago)).text);
        draw_badge(canvas, line, ROLE_ALERT, words);
    } else if (state->frozen) {
        draw_badge(canvas, line, ROLE_ALERT, "frozen");
    }
    if (state->baseline) {
        snprintf(words, sizeof(words), "baseline %s",
                 elapsed_figure(state->baseline->elapsed_s).text);
        draw_badge(canvas, line, ROLE_BADGE, words);
    }
}

static void draw_overhead(const struct view_state *state, struct canvas *canvas, struct rect *line)
{
    const struct overhead_figures *overhead = &state->snapshot->overhead[state->span];
    char words[WORDS_SIZE];
    snprintf(words, sizeof(words), " cost %s%.0f%%%s ", overhead->percent < 1 ? "<" : "",
             fmax(overhead->percent, 1), overhead->duty < 1 ? ", thinned" : "");
    if (!isnan(overhead->percent) &&
        line->width >= canvas_measure(canvas, words) + 2 * LEAST_COMMAND_WIDTH)
        canvas_write_right(canvas, line,
                           overhead->percent >= HIGH_OVERHEAD_PERCENT ? ROLE_WARNING : ROLE_FAINT,
                           words);
}

static void draw_automatic(const struct view_state *state, struct canvas *canvas, struct rect *line)
{
    const struct snapshot *snapshot = state->snapshot;
    struct buffer words = {0};
    for (enum evidence_kind kind = 0; kind < EVIDENCE_COUNT; kind++)
        if (evidence_in(snapshot->automatic, kind) &&
            snapshot->evidence_seconds[kind][state->span] > 0)
            buffer_printf(&words, "%s%s",
                          words.size ? ", " : " auto: ", evidence_kinds[kind].label);
    buffer_add_text(&words, words.size ? " " : "");
    if (line->width >= canvas_measure(canvas, buffer_text(&words)) + LEAST_COMMAND_WIDTH)
        canvas_write_right(canvas, line, ROLE_FAINT, buffer_text(&words));
    buffer_free(&words);
}

/* When room is short, facts are dropped from the end before the command is shortened. */
static void draw_target(const struct view_state *state, struct canvas *canvas, struct rect line)
{
    const struct snapshot *snapshot = state->snapshot;
    const uint32_t threads = snapshot->threads_total[state->span];
    char facts[3][WORDS_SIZE] = {""};
    if (snapshot->pid_count)
        snprintf(facts[0], WORDS_SIZE, "  pid %d%s", snapshot->pids[0],
                 snapshot->pid_count > 1 ? ",…" : "");
    if (threads)
        snprintf(facts[1], WORDS_SIZE, "  %u thread%s", threads, threads == 1 ? "" : "s");
    if (snapshot->resident_bytes)
        snprintf(facts[2], WORDS_SIZE, "  %s resident",
                 format_bytes((double)snapshot->resident_bytes).text);
    const int beside_pid = line.width - canvas_measure(canvas, facts[0]);
    struct rect command = line;
    command.width = beside_pid >= LEAST_COMMAND_WIDTH ? beside_pid : line.width;
    canvas_write(canvas, &command, ROLE_STRONG, snapshot->command);
    rect_take_left(&line, command.x - line.x);
    for (size_t i = 0; i < COUNT_OF(facts) && canvas_measure(canvas, facts[i]) <= line.width; i++)
        canvas_write(canvas, &line, ROLE_FAINT, facts[i]);
}

void status_draw_title(const struct view_state *state, struct canvas *canvas, struct rect line,
                       bool replay)
{
    canvas_write(canvas, &line, ROLE_BADGE, replay ? " perftop replay " : " perftop ");
    rect_take_left(&line, 1);
    if (!state->snapshot)
        return;
    char words[WORDS_SIZE];
    if (state->span == SPAN_TOTAL)
        snprintf(words, sizeof(words), "total of %s ",
                 format_time(state->snapshot->seconds[SPAN_TOTAL] * 1e9).text);
    else
        snprintf(words, sizeof(words), "interval %gs ", state->snapshot->delay_s);
    canvas_write_right(canvas, &line, state->span == SPAN_TOTAL ? ROLE_KEY : ROLE_FAINT, words);
    rect_take_right(&line, 2);
    canvas_write_right(canvas, &line, ROLE_PLAIN, elapsed_figure(state->snapshot->elapsed_s).text);
    rect_take_right(&line, 1);
    draw_states(state, canvas, &line);
    rect_take_right(&line, 1);
    draw_overhead(state, canvas, &line);
    draw_automatic(state, canvas, &line);
    draw_target(state, canvas, line);
}

/* The views before `first_whole` have their brief titles. */
static const char *tab_title(const struct view *view, const struct view *first_whole)
{
    return view < first_whole && view->brief ? view->brief : view->title;
}

/* What the tabs from `first` on need, with `gap` columns each, until the one after `last`. */
static int tabs_width(const struct view_state *state, const struct view *first,
                      const struct view *last, const struct view *first_whole, int gap)
{
    int width = 0;
    for (const struct view *view = first; view->title; view++) {
        if (!state_has_tab(state, view))
            continue;
        width += (int)strlen(tab_title(view, first_whole)) + (view->key ? TAB_KEY_WIDTH : 0) + gap;
        if (last && view > last)
            break;
    }
    return width;
}

/* Titles are shortened from the left, as far as it takes to show every tab, if that is enough. */
static const struct view *first_whole_title(const struct view_state *state, int width)
{
    for (const struct view *view = state->views; view->title; view++)
        if (tabs_width(state, state->views, NULL, view, 1) - 1 <= width)
            return view;
    return state->views;
}

/* Tabs that still do not fit scroll, so that both neighbours of the current one can be clicked. */
void status_draw_tabs(const struct view_state *state, struct canvas *canvas, struct rect line,
                      button_list *buttons)
{
    const struct view *current = state_current_tab(state);
    const struct view *view = state->views;
    const struct view *first_whole = first_whole_title(state, line.width);
    const bool padded =
        line.width >= int_max(PADDED_TABS_WIDTH, tabs_width(state, view, NULL, view, 2));
    const char *padding = padded ? " " : "";
    while (view + 1 < current &&
           tabs_width(state, view, current, first_whole, 1) - 1 > line.width) {
        if (view++ == state->views)
            canvas_write(canvas, &line, ROLE_FAINT, "… ");
    }
    for (; view->title; view++) {
        if (!state_has_tab(state, view))
            continue;
        const bool news = view->needs == NEEDS_CHILD && child_has_news(state->child);
        const enum role role = news ? ROLE_WARNING : ROLE_FAINT;
        struct rect tab = line;
        canvas_printf(canvas, &line, view == current ? ROLE_SELECTED : ROLE_KEY, "%s%.1s%s",
                      padding, &view->key,
                      news        ? "•"
                      : view->key ? " "
                                  : "");
        canvas_printf(canvas, &line, view == current ? ROLE_SELECTED : role, "%s%s",
                      tab_title(view, first_whole), padding);
        tab.width -= line.width;
        vec_push(buttons, (struct button){tab, .view = view});
        rect_take_left(&line, !padded);
    }
    if (state->location.view != current && line.width > LEAST_COMMAND_WIDTH)
        canvas_printf(canvas, &line, ROLE_KEY, " ▸ %s", state->location.view->title);
}

struct rect status_draw_key(struct canvas *canvas, struct rect *line, const char *key,
                            const char *label)
{
    struct rect used = *line;
    if (canvas_measure(canvas, key) + canvas_measure(canvas, label) + 3 <= line->width) {
        canvas_printf(canvas, line, ROLE_KEY, " %s ", key);
        canvas_printf(canvas, line, ROLE_PLAIN, "%s ", label);
    }
    used.width -= line->width;
    return used;
}

/* Returns whether it fitted. */
static bool draw_hint(struct canvas *canvas, struct rect *line, struct hint hint,
                      button_list *buttons)
{
    const struct key *key = &key_table[hint.action];
    char name[WORDS_SIZE];
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(key->names, " "), key->names);
    const char *shown = hint.action == ACTION_SORT_RIGHT ? "<>" : name;
    const struct rect area = status_draw_key(canvas, line, shown, hint.label);
    vec_push(buttons, (struct button){area, .code = key->codes[0]});
    return area.width > 0;
}

/* What Esc would do, or NULL. */
static const char *way_back(const struct view_state *state, const struct pane *pane)
{
    if (pane && state->filters[pane->kind->filter][0] && !state->back_stack.count)
        return "clear filter";
    if (state->back_stack.count)
        return "back";
    return state_subject(state) ? "widen" : NULL;
}

static size_t pressing_hints(const struct view_state *state, const struct pane *pane,
                             struct hint *hints)
{
    size_t count = 0;
    if (state->rewound) {
        hints[count++] = (struct hint){ACTION_EARLIER, "earlier"};
        hints[count++] = (struct hint){ACTION_LATER, "later"};
    }
    if (state->rewound || state->frozen)
        hints[count++] = (struct hint){ACTION_FREEZE, "back to now"};
    if (state->snapshot->paused && state_is_live(state))
        hints[count++] = (struct hint){ACTION_PAUSE, "resume"};
    if (way_back(state, pane))
        hints[count++] = (struct hint){ACTION_BACK, way_back(state, pane)};
    const struct view *view = state->location.view;
    if (state->source == SOURCE_WAITS && view->stacks == SHOWS_EITHER)
        hints[count++] = (struct hint){ACTION_WEIGHT, "back to CPU time"};
    if (pane && pane->remedy)
        hints[count++] = (struct hint){pane->remedy, "turn on"};
    if (view->hints_next_pane &&
        (view->stacks != SHOWS_WAITS || snapshot_has(state->snapshot, EVIDENCE_WAITS)))
        hints[count++] = (struct hint){ACTION_NEXT_PANE, "pane"};
    return count;
}

static struct hint current_hint(const struct view_state *state, struct hint hint)
{
    static const char *const groupings[] = {
        [BY_THREAD] = "threads", [BY_PROCESS] = "processes", [BY_PROGRAM] = "programs"};
    if (hint.action == ACTION_PROCESSES)
        hint.label = groupings[thread_list_next_grouping(state)];
    return hint;
}

static bool applies(const struct view_state *state, enum action action)
{
    if (action == ACTION_ENTER && state->location.view->needs == NEEDS_CHILD)
        return !state_newest(state)->target_gone;
    if (action == ACTION_FREEZE && (state->rewound || state->frozen))
        return false;
    if (action == ACTION_EARLIER && state->rewound)
        return false;
    return state_is_live(state) || !(key_table[action].traits & CHANGES_RUN);
}

static void draw_notice_count(const struct snapshot *snapshot, struct canvas *canvas,
                              struct rect *line, button_list *buttons)
{
    struct buffer notices = {0};
    const int count = summary_list_notices(snapshot, &notices);
    buffer_free(&notices);
    if (!count)
        return;
    char label[WORDS_SIZE];
    const int length = snprintf(label, sizeof(label), "%d notice%s", count, count > 1 ? "s" : "");
    struct rect place = rect_take_right(line, length + (int)strlen(" !  "));
    draw_hint(canvas, &place, (struct hint){ACTION_NOTICES, label}, buttons);
}

void status_draw_keys(const struct view_state *state, const struct pane *pane,
                      struct canvas *canvas, struct rect line, button_list *buttons)
{
    static const char always[] = " ? help  q quit ";
    const bool graphs = state->snapshot && state->snapshot->call_graph != CALL_GRAPH_NONE;
    const struct hint general[] = {
        {ACTION_PICK_EVENT, "events"},
        {ACTION_CALL_GRAPH, graphs ? "graphs off" : "call graphs"},
        {ACTION_SPAN, state->span == SPAN_TOTAL ? "interval" : "totals"},
        {ACTION_FREEZE, "freeze"},
        {ACTION_EARLIER, "rewind"},
        state->baseline ? (struct hint){ACTION_CLEAR_BASELINE, "clear baseline"}
                        : (struct hint){ACTION_BASELINE, "baseline"},
        {ACTION_SAVE_SNAPSHOT, "save"},
    };
    if (child_is_typing(state->child)) {
        canvas_write(canvas, &line, ROLE_ALERT, " typing to the program ");
        draw_hint(canvas, &line, (struct hint){ACTION_LEAVE_CHILD, "or F12: back to perftop"},
                  buttons);
        return;
    }
    struct rect end = rect_take_right(&line, (int)strlen(always));
    draw_hint(canvas, &end, (struct hint){ACTION_HELP, "help"}, buttons);
    draw_hint(canvas, &end, (struct hint){ACTION_QUIT, "quit"}, buttons);
    if (!state->snapshot)
        return;
    if (!way_back(state, pane) && !state->rewound && !state->frozen)
        draw_notice_count(state->snapshot, canvas, &line, buttons);
    struct hint hints[PANE_MOST_HINTS + PANE_MOST_HINTS + COUNT_OF(general)];
    size_t count = pressing_hints(state, pane, hints);
    const size_t pressing = count;
    for (size_t i = 0; pane && !pane->empty_message && pane->kind->hints[i].action; i++)
        hints[count++] = current_hint(state, pane->kind->hints[i]);
    for (size_t i = 0; i < COUNT_OF(general); i++)
        hints[count++] = general[i];
    bool drawn[ACTION_COUNT] = {false};
    for (size_t i = 0; i < count; i++) {
        const bool wanted =
            !drawn[hints[i].action] && (i < pressing || applies(state, hints[i].action));
        if (wanted && !draw_hint(canvas, &line, hints[i], buttons))
            break;
        drawn[hints[i].action] = true;
    }
}

void status_draw_message(const struct message *message, struct canvas *canvas, struct rect area)
{
    if (!message->text)
        return;
    const enum role role = message->problem ? ROLE_ALERT : ROLE_BADGE;
    const int height = paragraph_height(canvas, message->text, area.width - 2);
    area = rect_take_bottom(&area, int_min(height, MOST_MESSAGE_ROWS));
    canvas_fill(canvas, area, " ", role);
    area = rect_inset(area, 1, 0);
    draw_paragraph(canvas, &area, role, message->text);
}
