#include "ui/view_state.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/os/clock.h"
#include "ui/term/child_terminal.h"

enum {
    MESSAGE_SECONDS = 4,
    PROBLEM_SECONDS = 12,
    MESSAGE_SIZE = 1024,
    DEEPEST_BACK_STACK = 256,
    /* A replay keeps more history: users rewind it, and its memory use affects no target. */
    REPLAY_HISTORY_BYTES = 32 << 20,
};

void state_init(struct view_state *state, const struct view *views,
                const struct ui_options *options)
{
    const struct ui_preferences *preferences = &options->preferences;
    *state = (struct view_state){
        .generation = 1,
        .views = views,
        .location.view = views,
        .history = history_create(options->replay ? REPLAY_HISTORY_BYTES : HISTORY_DEFAULT_BYTES),
        .by_process = preferences->by_process,
        .hide_idle = preferences->hide_idle,
    };
    theme_find(preferences->theme, &state->theme);
    if (preferences->columns && *preferences->columns)
        state->thread_columns = xstrdup(preferences->columns);
}

void state_free(struct view_state *state)
{
    diff_free(state->diff);
    snapshot_release(state->snapshot);
    snapshot_release(state->baseline);
    history_destroy(state->history);
    listing_free(state->listing);
    child_destroy(state->child);
    vec_free(&state->back_stack);
    free(state->thread_columns);
    free(state->message.text);
}

void state_touch(struct view_state *state)
{
    state->generation++;
    diff_free(state->diff);
    state->diff = NULL;
}

static void hold(struct view_state *state, const struct snapshot **slot,
                 const struct snapshot *snapshot)
{
    const struct snapshot *old = *slot;
    *slot = snapshot ? snapshot_retain(snapshot) : NULL;
    snapshot_release(old);
    state_touch(state);
}

static void show(struct view_state *state, const struct snapshot *snapshot)
{
    const bool was_ended = state->snapshot && state->snapshot->ended;
    /* The last interval of a run is a sliver, so the final figures are the totals. */
    if (snapshot->ended != was_ended)
        state->span = snapshot->ended ? SPAN_TOTAL : SPAN_INTERVAL;
    hold(state, &state->snapshot, snapshot);
}

bool state_take_snapshot(struct view_state *state, const struct snapshot *snapshot)
{
    if (!state->snapshot && (snapshot->scope == SCOPE_CPUS || snapshot->scope == SCOPE_CGROUP))
        state->by_process = true;
    history_add(state->history, snapshot);
    state->switched = 0;
    if (state->snapshot && (state->frozen || state->rewound))
        return state->rewound || snapshot->ended;
    show(state, snapshot);
    return true;
}

const struct snapshot *state_newest(const struct view_state *state)
{
    return history_at(state->history, 0);
}

/* Fetches from the recording a tick that the history has let go. */
static bool recall(struct view_state *state, uint64_t sequence)
{
    const struct snapshot *oldest = history_at(state->history, history_count(state->history) - 1);
    if (!state->backend.recall || sequence == 0 || sequence >= oldest->sequence)
        return false;
    const struct snapshot *recalled = state->backend.recall(state->backend.context, sequence);
    if (!recalled)
        return false;
    state->rewound = true;
    show(state, recalled);
    snapshot_release(recalled);
    return true;
}

void state_step(struct view_state *state, int intervals)
{
    if (recall(state, state->snapshot->sequence + (uint64_t)intervals))
        return;
    const struct snapshot *reached = history_step(state->history, state->snapshot, intervals);
    /* A frozen snapshot may be older than any that the history still holds. */
    if (intervals < 0 && reached->sequence >= state->snapshot->sequence) {
        state_say(state, "This is the oldest interval that is kept");
        return;
    }
    state->rewound = reached != state_newest(state);
    show(state, reached);
}

void state_freeze(struct view_state *state, bool frozen)
{
    state->frozen = frozen;
    if (!frozen) {
        state->rewound = false;
        show(state, state_newest(state));
    }
}

void state_set_baseline(struct view_state *state, const struct snapshot *baseline)
{
    hold(state, &state->baseline, baseline);
}

const struct diff *state_diff(struct view_state *state)
{
    if (state->baseline && !state->diff) {
        const struct query query = state_query(state, FILTER_NONE);
        state->diff = diff_rates(state->baseline, state->snapshot, &query);
    }
    return state->diff;
}

struct query state_query(const struct view_state *state, enum filter filter)
{
    /* Going back in time, or comparing with a baseline, asks what happened in that very interval:
     * fading samples would mix in the ones before it. */
    const enum window interval =
        state->rewound || state->baseline ? WINDOW_INTERVAL : WINDOW_RECENT;
    return (struct query){
        .window = state->span == SPAN_TOTAL ? WINDOW_TOTAL : interval,
        .thread = state->thread,
        .pid = state->thread ? 0 : state->pid,
        .filter = state->filters[filter][0] ? state->filters[filter] : NULL,
    };
}

bool state_accepts(const struct view_state *state, enum filter filter, const char *name)
{
    const struct query query = state_query(state, filter);
    return query_matches(&query, name);
}

const char *state_subject(const struct view_state *state)
{
    if (state->thread)
        return state->thread_name;
    return state->pid ? state->process_name : NULL;
}

const struct listing *state_listing(struct view_state *state, uint32_t function)
{
    if (function != state->listed_function && state->backend.annotate) {
        listing_free(state->listing);
        state->listing = NULL;
        state->listed_function = function;
        state->backend.annotate(state->backend.context, function);
    }
    return state->listing;
}

void state_take_listing(struct view_state *state, uint32_t function, struct listing *listing)
{
    if (function != state->listed_function) {
        listing_free(listing);
        return;
    }
    listing_free(state->listing);
    state->listing = listing ? listing : xcalloc(1, sizeof(*listing));
    state_touch(state);
}

const struct view *state_find_view(const struct view_state *state, enum view_id id)
{
    for (const struct view *view = state->views; view->title; view++)
        if (view->id == id)
            return view;
    return state->views;
}

bool state_has_tab(const struct view_state *state, const struct view *view)
{
    if (view->needs == NEEDS_EVIDENCE)
        return view == state->location.view ||
               (state->snapshot && snapshot_has(state->snapshot, view->evidence));
    return view->needs == NEEDS_NOTHING || (view->needs == NEEDS_CHILD && state->child);
}

const struct view *state_current_tab(const struct view_state *state)
{
    const struct view *view = state->location.view;
    for (size_t i = state->back_stack.count; view->needs == NEEDS_FUNCTION && i > 0; i--)
        view = state->back_stack.items[i - 1].view;
    return view;
}

void state_go_to(struct view_state *state, const struct view *view)
{
    state->back_stack.count = 0;
    state->location = (struct view_location){.view = view};
    state_touch(state);
}

void state_open(struct view_state *state, enum view_id id, uint32_t function)
{
    if (state->back_stack.count < DEEPEST_BACK_STACK)
        vec_push(&state->back_stack, state->location);
    struct view_location *location = &state->location;
    if (location->view->stacks == SHOWS_EITHER)
        location->source = state->source;
    else if (location->view->stacks != SHOWS_INHERITED)
        location->source = location->view->stacks == SHOWS_WAITS ? SOURCE_WAITS : SOURCE_CPU;
    location->view = state_find_view(state, id);
    location->function = function;
    if (location->view->stacks == SHOWS_EITHER)
        state->source = location->source;
    state_touch(state);
}

bool state_is_live(const struct view_state *state)
{
    return state->backend.request && !state_newest(state)->ended;
}

bool state_require_live(struct view_state *state)
{
    if (!state_is_live(state))
        state_say(state, "%s, so what is measured cannot change",
                  state_newest(state)->ended ? "The run is over" : "This is a recording");
    return state_is_live(state);
}

bool state_request(struct view_state *state, enum request_kind request, const char *text,
                   uint64_t number)
{
    struct error err = {0};
    if (!state_require_live(state))
        return false;
    const bool granted =
        state->backend.request(state->backend.context, request, text, number, &err);
    if (!granted)
        state_complain(state, &err);
    return granted;
}

static void set_message(struct view_state *state, char *text, bool problem)
{
    const uint64_t seconds = problem ? PROBLEM_SECONDS : MESSAGE_SECONDS;
    state_clear_message(state);
    state->message = (struct message){text, problem, clock_now() + seconds * NS_PER_S};
}

void state_say(struct view_state *state, const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    set_message(state, xstrdup(text), false);
}

void state_complain(struct view_state *state, const struct error *err)
{
    set_message(state, error_text(err), true);
}

void state_clear_message(struct view_state *state)
{
    free(state->message.text);
    state->message = (struct message){0};
}
