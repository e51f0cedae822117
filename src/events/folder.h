/* The names in a folder of sysfs or tracefs. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

struct folder {
    VEC(char *) names; /* in natural order, without those that start with a dot */
};

/* False, with errno set and `out` empty, if it cannot be read. */
bool folder_read(struct folder *out, const char *path, ...) PRINTF_LIKE(2, 3);
/* The entry with this name in any letter case, or NULL. */
const char *folder_find(const struct folder *folder, const char *name);
void folder_free(struct folder *folder);
