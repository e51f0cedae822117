#include "ui/views/status_bars.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ui/panes/counters/thread_list.h"
#include "ui/term/child_terminal.h"
#include "ui/views/views.h"
#include "ui/widgets/draw.h"
#include "ui/widgets/value_marks.h"

enum {
    WORDS_SIZE = 64,
    LEAST_COMMAND_WIDTH = 12,
    PADDED_TABS_WIDTH = 92,
    MOST_MESSAGE_ROWS = 4,
};

uint32_t buttons_at(const struct buttons *buttons, int x, int y)
{
    for (size_t i = 0; i < buttons->count; i++)
        if (rect_contains(buttons->items[i].area, x, y))
            return buttons->items[i].code;
    return 0;
}

static void add_button(struct buttons *buttons, struct rect area, uint32_t code)
{
    if (buttons->count < MOST_BUTTONS)
        buttons->items[buttons->count++] = (struct button){area, code};
}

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

static void draw_states(const struct scene *scene, struct canvas *canvas, struct rect *line)
{
    const struct snapshot *newest = scene_newest(scene);
    char words[WORDS_SIZE];
    if (newest->ended && !scene->rewound)
        draw_ending(newest, canvas, line);
    else if (scene->snapshot->paused)
        draw_badge(canvas, line, ROLE_ALERT, "paused");
    if (scene->rewound) {
        const double ago = newest->elapsed_s - scene->snapshot->elapsed_s;
        snprintf(words, sizeof(words), "%s ago",
                 (round(ago) < 1 ? format_time(ago * 1e9) : elapsed_figure(ago)).text);
        draw_badge(canvas, line, ROLE_ALERT, words);
    } else if (scene->frozen) {
        draw_badge(canvas, line, ROLE_ALERT, "frozen");
    }
    if (scene->baseline) {
        snprintf(words, sizeof(words), "baseline %s",
                 elapsed_figure(scene->baseline->elapsed_s).text);
        draw_badge(canvas, line, ROLE_BADGE, words);
    }
}

/* The facts go, the last first, before the command is cut short. */
static void draw_target(const struct scene *scene, struct canvas *canvas, struct rect line)
{
    const struct snapshot *snapshot = scene->snapshot;
    const uint32_t threads = snapshot->threads_total[scene->span];
    char facts[3][WORDS_SIZE] = {""};
    if (snapshot->pid_count)
        snprintf(facts[0], WORDS_SIZE, "  pid %d%s", snapshot->pids[0],
                 snapshot->pid_count > 1 ? ",…" : "");
    if (threads)
        snprintf(facts[1], WORDS_SIZE, "  %u thread%s", threads, threads == 1 ? "" : "s");
    if (snapshot->resident_bytes)
        snprintf(facts[2], WORDS_SIZE, "  %s resident",
                 format_bytes((double)snapshot->resident_bytes).text);
    const int kept = int_max(LEAST_COMMAND_WIDTH, line.width - canvas_measure(canvas, facts[0]));
    struct rect command = line;
    command.width = int_min(line.width, kept);
    canvas_write(canvas, &command, ROLE_STRONG, snapshot->command);
    rect_take_left(&line, command.x - line.x);
    for (size_t i = 0; i < COUNT_OF(facts) && canvas_measure(canvas, facts[i]) <= line.width; i++)
        canvas_write(canvas, &line, ROLE_FAINT, facts[i]);
}

void bars_draw_title(const struct scene *scene, struct canvas *canvas, struct rect line,
                     const char *replay)
{
    canvas_write(canvas, &line, ROLE_BADGE, replay ? " perftop replay " : " perftop ");
    rect_take_left(&line, 1);
    if (!scene->snapshot)
        return;
    char words[WORDS_SIZE];
    if (scene->span == SPAN_TOTAL)
        snprintf(words, sizeof(words), "total of %s ",
                 format_time(scene->snapshot->seconds[SPAN_TOTAL] * 1e9).text);
    else
        snprintf(words, sizeof(words), "interval %gs ", scene->snapshot->delay_s);
    canvas_write_right(canvas, &line, scene->span == SPAN_TOTAL ? ROLE_KEY : ROLE_FAINT, words);
    rect_take_right(&line, 2);
    canvas_write_right(canvas, &line, ROLE_PLAIN, elapsed_figure(scene->snapshot->elapsed_s).text);
    rect_take_right(&line, 1);
    draw_states(scene, canvas, &line);
    rect_take_right(&line, 1);
    draw_target(scene, canvas, line);
}

/* Of a view that was drilled into, the numbered one that it was reached from. */
static enum view_id current_tab(const struct scene *scene)
{
    enum view_id view = scene->place.view;
    for (size_t i = scene->trail.count; view >= NUMBERED_VIEWS && i > 0; i--)
        view = scene->trail.items[i - 1].view;
    return view;
}

void bars_draw_tabs(const struct scene *scene, struct canvas *canvas, struct rect line,
                    struct buttons *buttons)
{
    const char *padding = line.width >= PADDED_TABS_WIDTH ? " " : "";
    const enum view_id count = scene->program ? NUMBERED_VIEWS : VIEW_OUTPUT;
    for (enum view_id view = 0; view < count; view++) {
        const bool current = view == current_tab(scene);
        const bool news = view == VIEW_OUTPUT && program_has_news(scene->program);
        const enum role role = news ? ROLE_WARNING : ROLE_FAINT;
        struct rect tab = line;
        canvas_printf(canvas, &line, current ? ROLE_SELECTED : ROLE_KEY, "%s%u%s", padding,
                      view + 1, news ? "•" : " ");
        canvas_printf(canvas, &line, current ? ROLE_SELECTED : role, "%s%s", view_title(view),
                      padding);
        tab.width -= line.width;
        add_button(buttons, tab, '1' + view);
        rect_take_left(&line, !*padding);
    }
    if (scene->place.view >= NUMBERED_VIEWS && line.width > LEAST_COMMAND_WIDTH)
        canvas_printf(canvas, &line, ROLE_KEY, " ▸ %s", view_title(scene->place.view));
}

struct rect bars_draw_key(struct canvas *canvas, struct rect *line, const char *key,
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
                      struct buttons *buttons)
{
    const struct key *key = keys_find(hint.action);
    char name[WORDS_SIZE];
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(key->names, " "), key->names);
    const char *shown = hint.action == ACTION_SORT_RIGHT ? "<>" : name;
    const struct rect area = bars_draw_key(canvas, line, shown, hint.label);
    add_button(buttons, area, key->codes[0]);
    return area.width > 0;
}

/* What Esc would do, or NULL. */
static const char *way_back(const struct scene *scene, const struct pane *pane)
{
    if (pane && scene->filters[pane->kind->filter][0] && !scene->trail.count)
        return "clear filter";
    if (scene->trail.count)
        return "back";
    return scene_subject(scene) ? "widen" : NULL;
}

static size_t pressing_hints(const struct scene *scene, const struct pane *pane, struct hint *hints)
{
    size_t count = 0;
    if (scene->rewound) {
        hints[count++] = (struct hint){ACTION_EARLIER, "earlier"};
        hints[count++] = (struct hint){ACTION_LATER, "later"};
    }
    if (scene->rewound || scene->frozen)
        hints[count++] = (struct hint){ACTION_FREEZE, "back to now"};
    if (scene->snapshot->paused && scene_is_live(scene))
        hints[count++] = (struct hint){ACTION_PAUSE, "resume"};
    if (way_back(scene, pane))
        hints[count++] = (struct hint){ACTION_BACK, way_back(scene, pane)};
    const enum view_id view = scene->place.view;
    if (scene->source == SOURCE_WAITS && (view == VIEW_TREE || view == VIEW_FLAME))
        hints[count++] = (struct hint){ACTION_WEIGHT, "back to CPU time"};
    if (pane && pane->remedy)
        hints[count++] = (struct hint){pane->remedy, "turn on"};
    if (view == VIEW_OVERVIEW || view == VIEW_CALLERS || view == VIEW_EVENTS ||
        (view == VIEW_WAITS && scene->snapshot->off_cpu))
        hints[count++] = (struct hint){ACTION_NEXT_PANE, "pane"};
    return count;
}

static struct hint current_hint(const struct scene *scene, struct hint hint)
{
    static const char *const groupings[] = {
        [BY_THREAD] = "threads", [BY_PROCESS] = "processes", [BY_PROGRAM] = "programs"};
    if (hint.action == ACTION_PROCESSES)
        hint.label = groupings[thread_list_next_grouping(scene)];
    return hint;
}

static bool applies(const struct scene *scene, enum action action)
{
    if (action == ACTION_ENTER && scene->place.view == VIEW_OUTPUT)
        return !scene_newest(scene)->target_gone;
    if (action == ACTION_FREEZE && (scene->rewound || scene->frozen))
        return false;
    if (action == ACTION_EARLIER && scene->rewound)
        return false;
    return scene_is_live(scene) || !keys_changes_measuring(action);
}

void bars_draw_keys(const struct scene *scene, const struct pane *pane, struct canvas *canvas,
                    struct rect line, struct buttons *buttons)
{
    static const char always[] = " ? help  q quit ";
    const bool graphs = scene->snapshot && scene->snapshot->call_graph != CALL_GRAPH_NONE;
    const struct hint general[] = {
        {ACTION_PICK_EVENT, "events"},
        {ACTION_CALL_GRAPH, graphs ? "graphs off" : "call graphs"},
        {ACTION_SPAN, scene->span == SPAN_TOTAL ? "interval" : "totals"},
        {ACTION_FREEZE, "freeze"},
        {ACTION_EARLIER, "rewind"},
        scene->baseline ? (struct hint){ACTION_CLEAR_BASELINE, "clear baseline"}
                        : (struct hint){ACTION_BASELINE, "baseline"},
        {ACTION_SAVE_SNAPSHOT, "save"},
    };
    if (program_is_typing(scene->program)) {
        canvas_write(canvas, &line, ROLE_ALERT, " typing to the program ");
        draw_hint(canvas, &line, (struct hint){ACTION_LEAVE_PROGRAM, "or F12: back to perftop"},
                  buttons);
        return;
    }
    struct rect end = rect_take_right(&line, (int)strlen(always));
    draw_hint(canvas, &end, (struct hint){ACTION_HELP, "help"}, buttons);
    draw_hint(canvas, &end, (struct hint){ACTION_QUIT, "quit"}, buttons);
    if (!scene->snapshot)
        return;
    struct hint hints[PANE_MOST_HINTS + PANE_MOST_HINTS + COUNT_OF(general)];
    size_t count = pressing_hints(scene, pane, hints);
    const size_t pressing = count;
    for (size_t i = 0; pane && !pane->vacancy && pane->kind->hints[i].action; i++)
        hints[count++] = current_hint(scene, pane->kind->hints[i]);
    for (size_t i = 0; i < COUNT_OF(general); i++)
        hints[count++] = general[i];
    bool drawn[ACTION_COUNT] = {false};
    for (size_t i = 0; i < count; i++) {
        const bool wanted =
            !drawn[hints[i].action] && (i < pressing || applies(scene, hints[i].action));
        if (wanted && !draw_hint(canvas, &line, hints[i], buttons))
            break;
        drawn[hints[i].action] = true;
    }
}

void bars_draw_message(const struct message *message, struct canvas *canvas, struct rect area)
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
