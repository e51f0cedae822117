/* The settings file: `key = value` lines, which `W` writes and users edit. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"
#include "events/plan.h"
#include "ui/ui.h"

enum {
    SETTINGS_VERSION = 1,
    SETTINGS_MAX_BYTES = 64 * 1024,
    SETTINGS_MAX_ENTRIES = 256,
};

/* In the order in which they are applied, since a later one may use an earlier one. */
enum setting_key {
    SETTING_VERSION,
    SETTING_METRIC, /* metric NAME = FORMULA */
    SETTING_SET,    /* set NAME = METRIC,METRIC... */
    SETTING_EVENTS,
    SETTING_METRICS,
    SETTING_THEME,
    SETTING_COLUMNS,
    SETTING_THREAD_SORT,
    SETTING_SYMBOL_SORT,
    SETTING_HIDE_IDLE,
    SETTING_BY_PROCESS,
    SETTING_KEY_COUNT,
};

struct setting {
    enum setting_key key;
    unsigned line;
    char *value; /* NAME=... for a metric or a set; "yes" or "no" for a switch */
};

/* A zeroed one is empty. */
struct settings {
    char *path;
    VEC(struct setting) entries; /* by key, then by line */
};

const char *setting_name(enum setting_key key);

/* Reads `path`; or, if that is NULL, the user's own file, which need not exist. Call settings_free
 * afterwards, whether it succeeds or not. */
bool settings_load(struct settings *settings, const char *path, struct error *err);
bool settings_parse(struct settings *settings, const char *bytes, size_t size, struct error *err);
void settings_free(struct settings *settings);

/* NULL if it is absent or empty. */
const char *settings_value(const struct settings *settings, enum setting_key key);
struct ui_preferences settings_preferences(const struct settings *settings);
/* A request of its metrics and sets alone, which borrows `texts`. */
struct plan_request settings_definitions(const struct settings *settings,
                                         const char *texts[SETTINGS_MAX_ENTRIES]);
/* Puts the file's name and the line before the error's cause. Returns false, like error_set. */
bool settings_blame(const struct settings *settings, unsigned line, struct error *err);

/* Turns a file's bytes into UTF-8 lines that each end in '\n'. False if they are not text. */
bool settings_decode(struct buffer *out, const char *bytes, size_t size);
/* Where a line's comment begins, or its end. */
size_t settings_comment_start(const char *line);
/* Whether two NAME=... texts define the same name. */
bool settings_same_name(const char *first, const char *second);
