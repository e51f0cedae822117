#include "ui/view_state.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/os/clock.h"
#include "ui/term/child_terminal.h"

enum {
    MESSAGE_SECONDS = 4,
    PROBLEM_SECONDS = 12,
    MESSAGE_SIZE = 1024,
    LONGEST_TRAIL = 256,
    /* A replay disturbs no machine under measurement, and is there to be rewound. */
    REPLAY_HISTORY_BYTES = 32 << 20,
};

void scene_init(struct scene *scene, const struct ui_options *options)
{
    const struct ui_preferences *preferences = &options->preferences;
    *scene = (struct scene){
        .generation = 1,
        .history = history_create(options->replay ? REPLAY_HISTORY_BYTES : HISTORY_DEFAULT_BYTES),
        .by_process = preferences->by_process,
        .hide_idle = preferences->hide_idle,
    };
    if (preferences->columns && *preferences->columns)
        scene->thread_columns = xstrdup(preferences->columns);
}

void scene_free(struct scene *scene)
{
    diff_free(scene->diff);
    snapshot_release(scene->snapshot);
    snapshot_release(scene->baseline);
    history_destroy(scene->history);
    listing_free(scene->listing);
    program_destroy(scene->program);
    vec_free(&scene->trail);
    free(scene->thread_columns);
    free(scene->message.text);
}

void scene_touch(struct scene *scene)
{
    scene->generation++;
    diff_free(scene->diff);
    scene->diff = NULL;
}

static void hold(struct scene *scene, const struct snapshot **slot, const struct snapshot *snapshot)
{
    const struct snapshot *old = *slot;
    *slot = snapshot ? snapshot_retain(snapshot) : NULL;
    snapshot_release(old);
    scene_touch(scene);
}

static void show(struct scene *scene, const struct snapshot *snapshot)
{
    const bool was_ended = scene->snapshot && scene->snapshot->ended;
    /* The last interval of a run is a sliver, so the final figures are the totals. */
    if (snapshot->ended != was_ended)
        scene->span = snapshot->ended ? SPAN_TOTAL : SPAN_INTERVAL;
    hold(scene, &scene->snapshot, snapshot);
}

bool scene_take_snapshot(struct scene *scene, const struct snapshot *snapshot)
{
    if (!scene->snapshot && (snapshot->scope == SCOPE_CPUS || snapshot->scope == SCOPE_CGROUP))
        scene->by_process = true;
    history_add(scene->history, snapshot);
    scene->switched = 0;
    if (scene->snapshot && (scene->frozen || scene->rewound))
        return scene->rewound || snapshot->ended;
    show(scene, snapshot);
    return true;
}

const struct snapshot *scene_newest(const struct scene *scene)
{
    return history_at(scene->history, 0);
}

/* Fetches from the recording a tick that the history has let go. */
static bool recall(struct scene *scene, uint64_t sequence)
{
    const struct snapshot *oldest = history_at(scene->history, history_count(scene->history) - 1);
    if (!scene->host.recall || sequence == 0 || sequence >= oldest->sequence)
        return false;
    const struct snapshot *recalled = scene->host.recall(scene->host.context, sequence);
    if (!recalled)
        return false;
    scene->rewound = true;
    show(scene, recalled);
    snapshot_release(recalled);
    return true;
}

void scene_step(struct scene *scene, int intervals)
{
    if (recall(scene, scene->snapshot->sequence + (uint64_t)intervals))
        return;
    const struct snapshot *reached = history_step(scene->history, scene->snapshot, intervals);
    /* A frozen snapshot may be older than any that the history still holds. */
    if (intervals < 0 && reached->sequence >= scene->snapshot->sequence) {
        scene_say(scene, "This is the oldest interval that is kept");
        return;
    }
    scene->rewound = reached != scene_newest(scene);
    show(scene, reached);
}

void scene_freeze(struct scene *scene, bool frozen)
{
    scene->frozen = frozen;
    if (!frozen) {
        scene->rewound = false;
        show(scene, scene_newest(scene));
    }
}

void scene_set_baseline(struct scene *scene, const struct snapshot *baseline)
{
    hold(scene, &scene->baseline, baseline);
}

const struct diff *scene_diff(struct scene *scene)
{
    if (scene->baseline && !scene->diff) {
        const struct query query = scene_query(scene, FILTER_NONE);
        scene->diff = diff_rates(scene->baseline, scene->snapshot, &query);
    }
    return scene->diff;
}

struct query scene_query(const struct scene *scene, enum filter filter)
{
    /* Going back in time, or comparing with a baseline, asks what happened in that very interval:
     * fading samples would mix in the ones before it. */
    const enum window interval =
        scene->rewound || scene->baseline ? WINDOW_INTERVAL : WINDOW_RECENT;
    return (struct query){
        .window = scene->span == SPAN_TOTAL ? WINDOW_TOTAL : interval,
        .thread = scene->thread,
        .pid = scene->thread ? 0 : scene->pid,
        .filter = scene->filters[filter][0] ? scene->filters[filter] : NULL,
    };
}

bool scene_accepts(const struct scene *scene, enum filter filter, const char *name)
{
    const struct query query = scene_query(scene, filter);
    return query_matches(&query, name);
}

const char *scene_subject(const struct scene *scene)
{
    if (scene->thread)
        return scene->thread_name;
    return scene->pid ? scene->process_name : NULL;
}

const struct listing *scene_listing(struct scene *scene, uint32_t function)
{
    if (function != scene->listed_function && scene->host.annotate) {
        listing_free(scene->listing);
        scene->listing = NULL;
        scene->listed_function = function;
        scene->host.annotate(scene->host.context, function);
    }
    return scene->listing;
}

void scene_take_listing(struct scene *scene, uint32_t function, struct listing *listing)
{
    if (function != scene->listed_function) {
        listing_free(listing);
        return;
    }
    listing_free(scene->listing);
    scene->listing = listing ? listing : xcalloc(1, sizeof(*listing));
    scene_touch(scene);
}

void scene_open(struct scene *scene, enum view_id view, uint32_t function)
{
    if (scene->trail.count < LONGEST_TRAIL)
        vec_push(&scene->trail, scene->place);
    struct place *place = &scene->place;
    if (place->view == VIEW_TREE || place->view == VIEW_FLAME)
        place->source = scene->source;
    else if (place->view != VIEW_CALLERS)
        place->source = place->view == VIEW_WAITS ? SOURCE_WAITS : SOURCE_CPU;
    if (view == VIEW_TREE || view == VIEW_FLAME)
        scene->source = place->source;
    place->view = view;
    place->function = function;
    scene_touch(scene);
}

bool scene_is_live(const struct scene *scene)
{
    return scene->host.request && !scene_newest(scene)->ended;
}

bool scene_require_live(struct scene *scene)
{
    if (!scene_is_live(scene))
        scene_say(scene, "%s, so what is measured cannot change",
                  scene_newest(scene)->ended ? "The run is over" : "This is a recording");
    return scene_is_live(scene);
}

bool scene_request(struct scene *scene, enum request_kind request, const char *text,
                   uint64_t number)
{
    struct error err = {0};
    if (!scene_require_live(scene))
        return false;
    const bool granted = scene->host.request(scene->host.context, request, text, number, &err);
    if (!granted)
        scene_complain(scene, &err);
    return granted;
}

static void set_message(struct scene *scene, char *text, bool problem)
{
    const uint64_t seconds = problem ? PROBLEM_SECONDS : MESSAGE_SECONDS;
    scene_clear_message(scene);
    scene->message = (struct message){text, problem, clock_now() + seconds * NS_PER_S};
}

void scene_say(struct scene *scene, const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    set_message(scene, xstrdup(text), false);
}

void scene_complain(struct scene *scene, const struct error *err)
{
    set_message(scene, error_text(err), true);
}

void scene_clear_message(struct scene *scene)
{
    free(scene->message.text);
    scene->message = (struct message){0};
}
