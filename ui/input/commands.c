#include "ui/input/commands.h"

#include "ui/dialogs/choices.h"
#include "ui/dialogs/help.h"
#include "ui/dialogs/prompts.h"
#include "ui/panes/counters/thread_list.h"

static void go_to_view(struct scene *scene, enum view_id view)
{
    scene->trail.count = 0;
    scene->place = (struct place){.view = view};
    scene_touch(scene);
}

/* Undoes one thing, the nearest first. */
static void go_back(struct scene *scene, const struct pane *pane)
{
    const enum filter own = pane ? pane->kind->filter : FILTER_NONE;
    enum filter other = FILTER_COUNT - 1;
    while (other != FILTER_NONE && !scene->filters[other][0])
        other--;
    if (scene->filters[own][0] && (!scene->trail.count || own == FILTER_LINES))
        scene->filters[own][0] = '\0';
    else if (scene->trail.count)
        scene->place = scene->trail.items[--scene->trail.count];
    else if (scene->thread)
        scene->thread = 0;
    else if (scene->pid)
        scene->pid = 0;
    else if (other != FILTER_NONE)
        scene->filters[other][0] = '\0';
    else if (scene->rewound || scene->frozen)
        scene_freeze(scene, false);
    else
        go_to_view(scene, VIEW_OVERVIEW);
    scene_touch(scene);
}

/* The function that is selected in the focused pane, or else among the hot functions. */
static void open_function(struct display *display, enum view_id view)
{
    struct scene *scene = &display->scene;
    struct pane *pane = stage_focused(&display->stage);
    if (scene->place.view == view && view == VIEW_ANNOTATE)
        return;
    const bool has_own = pane && pane_selected_function(pane);
    if (!has_own && scene->place.view >= NUMBERED_VIEWS) {
        scene_open(scene, view, scene->place.function);
        return;
    }
    if (!has_own)
        pane = stage_pane(&display->stage, &functions_pane);
    const struct function *function = pane_selected_function(pane);
    if (!function)
        scene_say(scene, "Select a function first");
    else if (view == VIEW_ANNOTATE)
        pane_annotate(pane);
    else
        scene_open(scene, view, function->id);
}

static pid_t selected_process(struct display *display)
{
    const struct scene *scene = &display->scene;
    struct pane *pane = stage_pane(&display->stage, &threads_pane);
    pane_refresh(pane);
    const ptrdiff_t selected = table_selected(&pane->table);
    if (selected >= 0 && thread_list_row(pane, (size_t)selected)->pid > 0)
        return thread_list_row(pane, (size_t)selected)->pid;
    return scene->snapshot->pid_count ? scene->snapshot->pids[0] : 0;
}

static struct dialog *dialog_for(struct display *display, enum action action)
{
    struct scene *scene = &display->scene;
    struct pane *pane = stage_focused(&display->stage);
    const char *event = pane ? pane_selected_event(pane) : NULL;
    switch (action) {
    case ACTION_FILTER:
        if (pane && pane->kind == &output_pane) {
            scene_say(scene, "The program's output cannot be searched; it is printed on exit");
            return NULL;
        }
        return prompt_filter(scene,
                             pane && pane->kind->filter ? pane->kind->filter : FILTER_FUNCTIONS);
    case ACTION_COLUMNS:
        if (!pane || pane->kind != &functions_pane)
            return choose_thread_columns(scene);
        return scene_require_live(scene) ? choose_function_columns(scene) : NULL;
    case ACTION_DETAILS:
        return details_open(scene, selected_process(display));
    case ACTION_NOTICES:
        return notices_open(scene);
    case ACTION_PICK_EVENT:
        return choose_event(scene);
    case ACTION_ADD_EVENT:
        return prompt_event(scene);
    case ACTION_REMOVE_EVENT:
        return choose_event_to_remove(scene, event);
    case ACTION_SAMPLED_EVENT:
        return choose_sampled_event(scene, event);
    case ACTION_METRIC_SETS:
        return choose_metric_sets(scene);
    case ACTION_DELAY:
        return prompt_delay(scene);
    default:
        return NULL;
    }
}

static void switch_measuring(struct scene *scene, enum request_kind request, bool is_on,
                             const char *what)
{
    /* No snapshot shows an earlier press within this interval yet. */
    const bool on = is_on == (scene->switched >> request & 1);
    const uint64_t on_value = request == REQUEST_CALL_GRAPH ? CALL_GRAPH_AUTO : 1;
    if (!scene_request(scene, request, "", on ? on_value : 0))
        return;
    scene->switched ^= 1U << request;
    scene_say(scene, "%s %s from the next update", what, on ? "on" : "off");
}

static void change_measuring(struct scene *scene, enum action action)
{
    const struct snapshot *now = scene_newest(scene);
    if (action == ACTION_CALL_GRAPH)
        switch_measuring(scene, REQUEST_CALL_GRAPH, now->call_graph != CALL_GRAPH_NONE,
                         "Call graphs");
    else if (action == ACTION_OFF_CPU)
        switch_measuring(scene, REQUEST_OFF_CPU, now->off_cpu, "Measuring of waits");
    else if (action == ACTION_DATA)
        switch_measuring(scene, REQUEST_DATA, now->data_event != NULL, "Data sampling");
    else if (action == ACTION_PAUSE)
        switch_measuring(scene, REQUEST_MEASURE, !now->paused, "Measuring");
    else if (action == ACTION_ZERO && scene_request(scene, REQUEST_ZERO, "", 0))
        scene_say(scene, "Totals start again from zero");
}

static bool save_snapshot(struct display *display, struct buffer *message, struct error *err)
{
    const struct scene *scene = &display->scene;
    if (!scene->host.save_snapshot)
        return error_set(err, "", "a snapshot cannot be saved here");
    struct buffer screen = {0};
    display_draw(display, display->canvas.width, display->canvas.height);
    canvas_export(&display->canvas, &screen);
    const bool saved = scene->host.save_snapshot(scene->host.context, scene->snapshot, scene->span,
                                                 buffer_text(&screen), message, err);
    buffer_free(&screen);
    return saved;
}

static bool save_settings(struct display *display, struct buffer *message, struct error *err)
{
    const struct scene *scene = &display->scene;
    if (!scene->host.save_settings)
        return error_set(err, "", "settings cannot be saved here");
    char *threads = table_sort_setting(&stage_pane(&display->stage, &threads_pane)->table);
    char *symbols = table_sort_setting(&stage_pane(&display->stage, &functions_pane)->table);
    const struct ui_preferences preferences = {
        .theme = theme_name(display->theme),
        .thread_sort = threads,
        .symbol_sort = symbols,
        .columns = scene->thread_columns,
        .hide_idle = scene->hide_idle,
        .by_process = scene->by_process,
    };
    const bool saved = scene->host.save_settings(scene->host.context, scene_newest(scene),
                                                 &preferences, message, err);
    free(threads);
    free(symbols);
    return saved;
}

static void save(struct display *display, enum action action)
{
    struct buffer message = {0};
    struct error err = {0};
    if ((action == ACTION_SAVE_SNAPSHOT ? save_snapshot : save_settings)(display, &message, &err))
        scene_say(&display->scene, "%s", buffer_text(&message));
    else
        scene_complain(&display->scene, &err);
    buffer_free(&message);
}

static void regroup(struct scene *scene)
{
    const enum thread_grouping grouping = thread_list_next_grouping(scene);
    scene->by_process = grouping != BY_THREAD;
    scene->by_program = grouping == BY_PROGRAM;
    scene->thread = 0;
    scene->pid = 0;
}

static void change_scene(struct scene *scene, enum action action)
{
    switch (action) {
    case ACTION_PROCESSES:
        regroup(scene);
        break;
    case ACTION_HIDE_IDLE:
        scene->hide_idle = !scene->hide_idle;
        break;
    case ACTION_MODULES:
        scene->by_module = !scene->by_module;
        break;
    case ACTION_WEIGHT:
        if (scene->place.view == VIEW_TREE || scene->place.view == VIEW_FLAME)
            scene->source = scene->source == SOURCE_CPU ? SOURCE_WAITS : SOURCE_CPU;
        else
            scene_say(scene,
                      "x switches the tree (4) and the flame graph (5) between CPU and waits");
        break;
    case ACTION_SPAN:
        scene->span = scene->span == SPAN_TOTAL ? SPAN_INTERVAL : SPAN_TOTAL;
        break;
    case ACTION_FREEZE:
        scene_freeze(scene, !scene->frozen && !scene->rewound);
        break;
    case ACTION_EARLIER:
    case ACTION_LATER:
        scene_step(scene, action == ACTION_EARLIER ? -1 : 1);
        break;
    case ACTION_BASELINE:
        scene_set_baseline(scene, scene->snapshot);
        scene_say(scene, "Baseline set: CHANGE compares cost per second with it. B clears it");
        break;
    case ACTION_CLEAR_BASELINE:
        scene_set_baseline(scene, NULL);
        break;
    default:
        return;
    }
    scene_touch(scene);
}

void command_run(struct display *display, const struct input *input)
{
    struct scene *scene = &display->scene;
    const enum action action = input->action;
    if (action == ACTION_HELP) {
        display_set_dialog(display, help_open(scene));
        return;
    }
    if (!scene->snapshot)
        return;
    if (keys_changes_measuring(action) && !scene_require_live(scene))
        return;
    switch (action) {
    case ACTION_VIEW:
        go_to_view(scene, input->code - '1');
        break;
    case ACTION_BACK:
        go_back(scene, stage_focused(&display->stage));
        break;
    case ACTION_NEXT_PANE:
    case ACTION_PREVIOUS_PANE:
        stage_move_focus(&display->stage, action == ACTION_NEXT_PANE ? 1 : -1);
        break;
    case ACTION_CALLERS:
    case ACTION_ANNOTATE:
        open_function(display, action == ACTION_CALLERS ? VIEW_CALLERS : VIEW_ANNOTATE);
        break;
    case ACTION_THEME:
        display->theme = (display->theme + 1) % THEME_COUNT;
        scene_say(scene, "Theme: %s. W keeps it", theme_name(display->theme));
        break;
    case ACTION_SAVE_SNAPSHOT:
    case ACTION_SAVE_SETTINGS:
        save(display, action);
        break;
    default:
        change_scene(scene, action);
        change_measuring(scene, action);
        display_set_dialog(display, dialog_for(display, action));
    }
}
