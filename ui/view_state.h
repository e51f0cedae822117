/* What the user has chosen to look at, which every pane follows: the moment, the span, the thread,
 * the function and the filters. Call scene_touch after changing any of it. */
#pragma once

#include "base/vec.h"
#include "model/compare/diff.h"
#include "model/history.h"
#include "ui/ui.h"

enum view_id {
    VIEW_OVERVIEW,
    VIEW_THREADS,
    VIEW_FUNCTIONS,
    VIEW_TREE,
    VIEW_FLAME,
    VIEW_WAITS,
    VIEW_DATA,
    VIEW_EVENTS,
    VIEW_OUTPUT,
    NUMBERED_VIEWS,
    VIEW_CALLERS = NUMBERED_VIEWS,
    VIEW_ANNOTATE,
    VIEW_COUNT,
};

enum filter {
    FILTER_NONE,
    FILTER_THREADS,
    FILTER_FUNCTIONS,
    FILTER_EVENTS,
    FILTER_DATA,
    FILTER_LINES,
    FILTER_COUNT,
};

enum {
    FILTER_SIZE = 256,
    SUBJECT_NAME_SIZE = 64,
};

/* A view, and the function that it is about. */
struct place {
    enum view_id view;
    uint32_t function;
    enum source source; /* whose stacks the function was found in */
};

struct message {
    char *text; /* or NULL */
    bool problem;
    uint64_t expires;
};

struct scene {
    struct ui_backend host;
    uint64_t generation; /* rises with every change, so that panes know when to reload */

    struct history *history;
    const struct snapshot *snapshot; /* the one shown; NULL before the first */
    bool frozen;
    bool rewound;
    enum span span;
    const struct snapshot *baseline; /* or NULL */
    struct diff *diff;

    struct place place;
    VEC(struct place) trail; /* where Esc leads */
    int32_t pid;             /* narrowed to this process, or 0 */
    uint32_t thread;         /* narrowed to this thread, or 0 */
    char process_name[SUBJECT_NAME_SIZE];
    char thread_name[SUBJECT_NAME_SIZE];
    char filters[FILTER_COUNT][FILTER_SIZE];

    bool by_process;
    bool by_program; /* with by_process: those of one name share a row */
    bool hide_idle;
    bool by_module;
    enum source source;   /* of the tree and the flame graph */
    char *thread_columns; /* names, separated by commas; NULL for all */

    uint32_t listed_function; /* whose listing was last asked for */
    struct listing *listing;  /* NULL until it arrives */
    struct program *program;  /* a launched program's terminal, or NULL */

    unsigned switched; /* a bit for each request_kind that was flipped since the newest snapshot */
    struct message message;
};

void scene_init(struct scene *scene, const struct ui_options *options);
void scene_free(struct scene *scene);
void scene_touch(struct scene *scene);

/* Returns whether the screen changed. */
bool scene_take_snapshot(struct scene *scene, const struct snapshot *snapshot);
const struct snapshot *scene_newest(const struct scene *scene);
void scene_step(struct scene *scene, int intervals);
/* False goes back to the present. */
void scene_freeze(struct scene *scene, bool frozen);
/* NULL clears it. */
void scene_set_baseline(struct scene *scene, const struct snapshot *baseline);
/* NULL without a baseline. Valid until the scene changes. */
const struct diff *scene_diff(struct scene *scene);

struct query scene_query(const struct scene *scene, enum filter filter);
bool scene_accepts(const struct scene *scene, enum filter filter, const char *name);
/* The thread or process that the scene is narrowed to, or NULL. */
const char *scene_subject(const struct scene *scene);

/* NULL while the application works on it, or if it cannot. */
const struct listing *scene_listing(struct scene *scene, uint32_t function);
/* Takes ownership. */
void scene_take_listing(struct scene *scene, uint32_t function, struct listing *listing);

/* Drills into a view, so that Esc comes back. */
void scene_open(struct scene *scene, enum view_id view, uint32_t function);

/* Asks the application. A refusal becomes the message. */
bool scene_request(struct scene *scene, enum request_kind request, const char *text,
                   uint64_t number);
/* Whether measuring can still be changed. If not, the message says why. */
bool scene_require_live(struct scene *scene);
bool scene_is_live(const struct scene *scene);
void scene_say(struct scene *scene, const char *format, ...) PRINTF_LIKE(2, 3);
void scene_complain(struct scene *scene, const struct error *err);
void scene_clear_message(struct scene *scene);
