/* Writes settings back, changing no more of the user's file than it must. */
#pragma once

#include "app/settings/settings.h"

/* A value for each plain key; NULL is the default. Metrics are NAME=FORMULA. */
struct settings_update {
    const char *values[SETTING_KEY_COUNT];
    const char *const *metrics;
    size_t metric_count;
};

/* Adds to `out` a file's text with the update made. Comments, sets and order are kept. */
bool settings_merge(struct buffer *out, const char *path, const char *bytes, size_t size,
                    const struct settings_update *update, struct error *err);
/* Updates the file atomically. */
bool settings_save(const char *path, const struct settings_update *update, struct error *err);
