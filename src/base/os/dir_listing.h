/* The names in a folder of sysfs or tracefs. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

struct dir_listing {
    VEC(char *) names; /* in natural order, without those that start with a dot */
};

/* False, with errno set and `out` empty, if it cannot be read. */
bool dir_listing_read(struct dir_listing *out, const char *path, ...) PRINTF_LIKE(2, 3);
/* The entry with this name in any letter case, or NULL. */
const char *dir_listing_find(const struct dir_listing *listing, const char *name);
void dir_listing_free(struct dir_listing *listing);
