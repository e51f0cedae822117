/* What the user has chosen to look at, which every pane follows: the moment, the span, the thread,
 * the function and the filters. Call state_touch after changing any of it. */
#pragma once

#include "base/vec.h"
#include "model/compare/diff.h"
#include "model/history.h"
#include "ui/backend.h"
#include "ui/views/view.h"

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
struct view_location {
    const struct view *view;
    uint32_t function;
    enum source source; /* whose stacks the function was found in */
};

struct message {
    char *text; /* or NULL */
    bool problem;
    uint64_t expires;
};

struct view_state {
    struct ui_backend backend;
    uint64_t generation; /* rises with every change, so that panes know when to reload */

    struct history *history;
    const struct snapshot *snapshot; /* the one shown; NULL before the first */
    bool frozen;
    bool rewound;
    enum span span;
    const struct snapshot *baseline; /* or NULL */
    struct diff *diff;

    const struct view *views; /* the table, which ends in a row without a title */
    struct view_location location;
    VEC(struct view_location) back_stack; /* where Esc leads */
    int32_t pid;                          /* narrowed to this process, or 0 */
    uint32_t thread;                      /* narrowed to this thread, or 0 */
    char process_name[SUBJECT_NAME_SIZE];
    char thread_name[SUBJECT_NAME_SIZE];
    char filters[FILTER_COUNT][FILTER_SIZE];

    enum theme theme;
    bool by_process;
    bool by_program; /* with by_process: those of one name share a row */
    bool hide_idle;
    bool by_module;
    enum source source;   /* of the tree and the flame graph */
    char *thread_columns; /* names, separated by commas; NULL for all */

    uint32_t listed_function;     /* whose listing was last asked for */
    struct listing *listing;      /* NULL until it arrives */
    struct child_terminal *child; /* a launched program's terminal, or NULL */

    unsigned switched; /* a bit for each request_kind that was flipped since the newest snapshot */
    struct message message;
};

void state_init(struct view_state *state, const struct view *views,
                const struct ui_options *options);
void state_free(struct view_state *state);
/* Makes every pane load again before it is next drawn. */
void state_touch(struct view_state *state);

/* Returns whether the screen changed. */
bool state_take_snapshot(struct view_state *state, const struct snapshot *snapshot);
const struct snapshot *state_newest(const struct view_state *state);
/* Shows a later interval, or an earlier one if `intervals` is negative. */
void state_step(struct view_state *state, int intervals);
/* False goes back to the present. */
void state_freeze(struct view_state *state, bool frozen);
/* NULL clears it. */
void state_set_baseline(struct view_state *state, const struct snapshot *baseline);
/* NULL without a baseline. Valid until the view state changes. */
const struct diff *state_diff(struct view_state *state);

struct query state_query(const struct view_state *state, enum filter filter);
bool state_accepts(const struct view_state *state, enum filter filter, const char *name);
/* The thread or process that the view state is narrowed to, or NULL. */
const char *state_subject(const struct view_state *state);

/* NULL while the application works on it, or if it cannot. */
const struct listing *state_listing(struct view_state *state, uint32_t function);
/* Takes ownership. */
void state_take_listing(struct view_state *state, uint32_t function, struct listing *listing);

const struct view *state_find_view(const struct view_state *state, enum view_id id);
bool state_has_tab(const struct view_state *state, const struct view *view);
/* The open view, or the one with a tab that it was opened from. */
const struct view *state_current_tab(const struct view_state *state);
/* Leaves nothing for Esc to go back to. */
void state_go_to(struct view_state *state, const struct view *view);
/* Drills into a view, so that Esc comes back. */
void state_open(struct view_state *state, enum view_id id, uint32_t function);

/* Asks the application. A refusal becomes the message. */
bool state_request(struct view_state *state, enum request_kind request, const char *text,
                   uint64_t number);
/* Whether measuring can still be changed. If not, the message says why. */
bool state_require_live(struct view_state *state);
bool state_is_live(const struct view_state *state);
void state_say(struct view_state *state, const char *format, ...) PRINTF_LIKE(2, 3);
void state_complain(struct view_state *state, const struct error *err);
void state_clear_message(struct view_state *state);
