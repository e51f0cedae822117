#include "ui/input/commands.h"

#include "ui/dialogs/choices.h"
#include "ui/dialogs/help.h"
#include "ui/dialogs/prompts.h"
#include "ui/panes/counters/thread_list.h"
#include "ui/panes/waits/stalls.h"
#include "ui/views/views.h"

/* Steps along the tabs, and wraps around at their ends. */
static void step_view(struct view_state *state, int step)
{
    ptrdiff_t count = 1;
    while (state->views[count].title)
        count++;
    ptrdiff_t row = state_current_tab(state) - state->views;
    do
        row = (row + step + count) % count;
    while (!state_has_tab(state, &state->views[row]));
    state_go_to(state, &state->views[row]);
}

/* Each press of Esc undoes one choice, starting with those that concern the focused pane. */
static void go_back(struct view_state *state, const struct pane *pane)
{
    const enum filter own = pane ? pane->kind->filter : FILTER_NONE;
    enum filter other = FILTER_COUNT - 1;
    while (other != FILTER_NONE && !state->filters[other][0])
        other--;
    if (state->filters[own][0] && (!state->back_stack.count || own == FILTER_LINES))
        state->filters[own][0] = '\0';
    else if (state->back_stack.count)
        state->location = state->back_stack.items[--state->back_stack.count];
    else if (state->thread)
        state->thread = 0;
    else if (state->pid)
        state->pid = 0;
    else if (other != FILTER_NONE)
        state->filters[other][0] = '\0';
    else if (state->rewound || state->frozen)
        state_freeze(state, false);
    else
        state_go_to(state, state->views);
    state_touch(state);
}

/* Opens the function that is selected in the focused pane, or else among the hot functions. */
static void open_function(struct pane_layout *layout, enum view_id view)
{
    struct view_state *state = layout->state;
    struct pane *pane = layout_focused(layout);
    if (state->location.view->id == view && view == VIEW_ANNOTATE)
        return;
    const bool has_own = pane && pane_selected_function(pane);
    if (!has_own && state->location.view->needs == NEEDS_FUNCTION) {
        state_open(state, view, state->location.function);
        return;
    }
    if (!has_own)
        pane = layout_pane(layout, &functions_pane);
    const struct function *function = pane_selected_function(pane);
    if (!function)
        state_say(state, "Select a function first");
    else if (view == VIEW_ANNOTATE)
        pane_annotate(pane);
    else
        state_open(state, view, function->id);
}

static pid_t selected_process(struct pane_layout *layout)
{
    const struct view_state *state = layout->state;
    struct pane *pane = layout_pane(layout, &threads_pane);
    pane_refresh(pane);
    const ptrdiff_t selected = table_selected(&pane->table);
    if (selected >= 0 && thread_list_row(pane, (size_t)selected)->pid > 0)
        return thread_list_row(pane, (size_t)selected)->pid;
    return state->snapshot->pid_count ? state->snapshot->pids[0] : 0;
}

static struct dialog *dialog_for(struct pane_layout *layout, enum action action)
{
    struct view_state *state = layout->state;
    struct pane *pane = layout_focused(layout);
    const char *event = pane ? pane_selected_event(pane) : NULL;
    switch (action) {
    case ACTION_FILTER:
        return prompt_filter(state,
                             pane && pane->kind->filter ? pane->kind->filter : FILTER_FUNCTIONS);
    case ACTION_COLUMNS:
        if (!pane || pane->kind != &functions_pane)
            return choose_thread_columns(state);
        return state_require_live(state) ? choose_function_columns(state) : NULL;
    case ACTION_DETAILS:
        return details_open(state, selected_process(layout));
    case ACTION_NOTICES:
        return notices_open(state);
    case ACTION_PICK_EVENT:
        return choose_event(state);
    case ACTION_ADD_EVENT:
        return prompt_event(state);
    case ACTION_REMOVE_EVENT:
        return choose_event_to_remove(state, event);
    case ACTION_SAMPLED_EVENT:
        return choose_sampled_event(state, event);
    case ACTION_METRIC_SETS:
        return choose_metric_sets(state);
    case ACTION_DELAY:
        return prompt_delay(state);
    default:
        return NULL;
    }
}

static void switch_measuring(struct view_state *state, enum request_kind request, bool is_on,
                             const char *what)
{
    /* The newest snapshot does not yet show a press that came earlier in this interval. */
    const bool on = is_on == (state->switched >> request & 1);
    const uint64_t on_value = request == REQUEST_CALL_GRAPH ? CALL_GRAPH_AUTO : 1;
    if (!state_request(state, request, "", on ? on_value : 0))
        return;
    state->switched ^= 1U << request;
    state_say(state, "%s %s from the next update", what, on ? "on" : "off");
}

static void change_measuring(struct view_state *state, enum action action)
{
    const struct snapshot *now = state_newest(state);
    if (action == ACTION_CALL_GRAPH)
        switch_measuring(state, REQUEST_CALL_GRAPH, now->call_graph != CALL_GRAPH_NONE,
                         "Call graphs");
    else if (action == ACTION_OFF_CPU)
        switch_measuring(state, REQUEST_OFF_CPU, now->off_cpu, "Measuring of waits");
    else if (action == ACTION_DATA)
        switch_measuring(state, REQUEST_DATA, now->data_event != NULL, "Data sampling");
    else if (action == ACTION_PAUSE)
        switch_measuring(state, REQUEST_MEASURE, !now->paused, "Measuring");
    else if (action == ACTION_ZERO && state_request(state, REQUEST_ZERO, "", 0))
        state_say(state, "Totals start again from zero");
}

static bool save_snapshot(const struct view_state *state, const struct canvas *canvas,
                          struct buffer *message, struct error *err)
{
    if (!state->backend.save_snapshot)
        return error_set(err, "", "a snapshot cannot be saved here");
    struct buffer screen = {0};
    canvas_export(canvas, &screen);
    struct query stacks = state_query(state, FILTER_NONE);
    stacks.source = state->source;
    const bool shows_stacks = state->location.view->stacks == SHOWS_EITHER;
    const bool saved = state->backend.save_snapshot(state->backend.context, state->snapshot,
                                                    state->span, shows_stacks ? &stacks : NULL,
                                                    buffer_text(&screen), message, err);
    buffer_free(&screen);
    return saved;
}

static bool save_settings(struct pane_layout *layout, struct buffer *message, struct error *err)
{
    const struct view_state *state = layout->state;
    if (!state->backend.save_settings)
        return error_set(err, "", "settings cannot be saved here");
    char *threads = table_sort_setting(&layout_pane(layout, &threads_pane)->table);
    char *symbols = table_sort_setting(&layout_pane(layout, &functions_pane)->table);
    const struct ui_preferences preferences = {
        .theme = theme_name(state->theme),
        .thread_sort = threads,
        .symbol_sort = symbols,
        .columns = state->thread_columns,
        .hide_idle = state->hide_idle,
        .by_process = state->by_process,
    };
    const bool saved = state->backend.save_settings(state->backend.context, state_newest(state),
                                                    &preferences, message, err);
    free(threads);
    free(symbols);
    return saved;
}

static void save(struct pane_layout *layout, const struct canvas *screen, enum action action)
{
    struct buffer message = {0};
    struct error err = {0};
    if (action == ACTION_SAVE_SNAPSHOT ? save_snapshot(layout->state, screen, &message, &err)
                                       : save_settings(layout, &message, &err))
        state_say(layout->state, "%s", buffer_text(&message));
    else
        state_complain(layout->state, &err);
    buffer_free(&message);
}

static void regroup(struct view_state *state)
{
    const enum thread_grouping grouping = thread_list_next_grouping(state);
    state->by_process = grouping != BY_THREAD;
    state->by_program = grouping == BY_PROGRAM;
    state->thread = 0;
    state->pid = 0;
}

static void change_state(struct view_state *state, enum action action)
{
    switch (action) {
    case ACTION_PROCESSES:
        regroup(state);
        break;
    case ACTION_HIDE_IDLE:
        state->hide_idle = !state->hide_idle;
        break;
    case ACTION_MODULES:
        state->by_module = !state->by_module;
        break;
    case ACTION_WEIGHT:
        if (state->location.view->stacks == SHOWS_EITHER)
            state->source = state->source == SOURCE_CPU ? SOURCE_WAITS : SOURCE_CPU;
        else
            state_say(
                state, "x switches the tree (%c) and the flame graph (%c) between CPU and waits",
                state_find_view(state, VIEW_TREE)->key, state_find_view(state, VIEW_FLAME)->key);
        break;
    case ACTION_THEME:
        state->theme = (state->theme + 1) % THEME_COUNT;
        state_say(state, "Theme: %s. W keeps it", theme_name(state->theme));
        break;
    case ACTION_SPAN:
        state->span = state->span == SPAN_TOTAL ? SPAN_INTERVAL : SPAN_TOTAL;
        break;
    case ACTION_FREEZE:
        state_freeze(state, !state->frozen && !state->rewound);
        break;
    case ACTION_EARLIER:
    case ACTION_LATER:
        state_step(state, action == ACTION_EARLIER ? -1 : 1);
        break;
    case ACTION_LAST_STALL:
        stalls_go_to_last(state);
        break;
    case ACTION_BASELINE:
        state_set_baseline(state, state->snapshot);
        state_say(state, "Baseline set: CHANGE compares cost per second with it. B clears it");
        break;
    case ACTION_CLEAR_BASELINE:
        state_set_baseline(state, NULL);
        break;
    default:
        return;
    }
    state_touch(state);
}

struct dialog *command_run(struct pane_layout *layout, const struct canvas *screen,
                           const struct input *input)
{
    struct view_state *state = layout->state;
    const enum action action = input->action;
    if (action == ACTION_HELP)
        return help_open(state, layout_focused(layout));
    if (!state->snapshot || (key_table[action].traits & CHANGES_RUN && !state_require_live(state)))
        return NULL;
    switch (action) {
    case ACTION_NONE:
        for (const struct view *view = state->views; view->title; view++)
            if (view->key && (uint32_t)view->key == input->code)
                state_go_to(state, view);
        break;
    case ACTION_PREVIOUS_VIEW:
    case ACTION_NEXT_VIEW:
        step_view(state, action == ACTION_NEXT_VIEW ? 1 : -1);
        break;
    case ACTION_BACK:
        go_back(state, layout_focused(layout));
        break;
    case ACTION_NEXT_PANE:
    case ACTION_PREVIOUS_PANE:
        layout_move_focus(layout, action == ACTION_NEXT_PANE ? 1 : -1);
        break;
    case ACTION_CALLERS:
    case ACTION_ANNOTATE:
        open_function(layout, action == ACTION_CALLERS ? VIEW_CALLERS : VIEW_ANNOTATE);
        break;
    case ACTION_SAVE_SNAPSHOT:
    case ACTION_SAVE_SETTINGS:
        save(layout, screen, action);
        break;
    default:
        change_state(state, action);
        change_measuring(state, action);
        return dialog_for(layout, action);
    }
    return NULL;
}
