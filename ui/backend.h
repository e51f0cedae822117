/* What the application gives the dashboard: its options, and the operations that it may ask for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/measure/listing.h"
#include "base/measure/request.h"
#include "model/query/query.h"
#include "model/snapshot.h"

enum {
    DISPLAY_CHROME_ROWS = 4 /* the rows around a launched program's terminal */
};

/* An event or a metric set to pick. */
struct ui_choice {
    const char *name;
    const char *kind; /* "hardware", "tracepoint"... */
    const char *description;
    const char *detail; /* unit masks, a line each; may be empty */
};

enum ui_choices {
    UI_CHOICES_EVENTS,
    UI_CHOICES_METRIC_SETS,
};

struct ui_process {
    pid_t pid;
    pid_t parent;
    const char *user;
    const char *command;
    double cpu_percent;
    uint64_t resident_bytes;
    unsigned threads;
    char state;
    bool permitted; /* perftop may attach to it */
};

/* What `W` saves of the screen. NULL or empty means the default. */
struct ui_preferences {
    const char *theme;
    const char *thread_sort; /* a column's name, with a leading '-' when reversed */
    const char *symbol_sort;
    const char *columns; /* the thread table's, separated by commas */
    bool hide_idle;
    bool by_process;
};

/* What the screen asks of the application. An operation is NULL where it does not apply, as in a
 * replay. Lists stay valid until the same operation is called again. */
struct ui_backend {
    void *context;
    bool (*request)(void *context, enum request_kind request, const char *text, uint64_t number,
                    struct error *err);
    const struct ui_choice *(*choices)(void *context, enum ui_choices which, size_t *count);
    /* Tries the event. If it does not open, `err` says why. */
    bool (*event_opens)(void *context, const char *name, struct error *err);
    /* Every process, or only `pid` if it is not 0. */
    const struct ui_process *(*processes)(void *context, pid_t pid, size_t *count);
    /* Starts the work in the background; ui_take_listing brings the result. */
    void (*annotate)(void *context, uint32_t function);
    /* These two write what they saved, and where, into `message`. `stacks` selects those that the
     * view shows, or is NULL. */
    bool (*save_snapshot)(void *context, const struct snapshot *snapshot, enum span span,
                          const struct query *stacks, const char *screen, struct buffer *message,
                          struct error *err);
    bool (*save_settings)(void *context, const struct snapshot *snapshot,
                          const struct ui_preferences *preferences, struct buffer *message,
                          struct error *err);
    /* A replay's snapshot of any tick, for the caller to release; NULL if there is none. */
    const struct snapshot *(*recall)(void *context, uint64_t sequence);
    /* A launched program's terminal. */
    void (*program_input)(void *context, const char *bytes, size_t size);
    void (*program_resize)(void *context, unsigned rows, unsigned columns);
};

enum ui_color {
    UI_COLOR_AUTO,
    UI_COLOR_ALWAYS,
    UI_COLOR_NEVER,
};

struct ui_options {
    int input_fd; /* the terminal, which need not be standard input */
    int output_fd;
    enum ui_color color;
    struct ui_preferences preferences;
    const char *replay; /* the recording's name, or NULL when live */
};
