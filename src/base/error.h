/* Errors travel to the front end, which alone prints them, as "perftop: cause; remedy". */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

enum {
    EXIT_PERFTOP_FAILED = 125
};

struct error {
    char cause[384];
    char remedy[384]; /* empty when nothing can be done */
};

/* Both return false, for `return error_set(err, "check the path", "cannot open %s", path);`.
 * error_set replaces the remedy, so call error_remedy after it. */
bool error_set(struct error *err, const char *remedy, const char *cause, ...) PRINTF_LIKE(3, 4);
bool error_remedy(struct error *err, const char *remedy, ...) PRINTF_LIKE(2, 3);

/* "cause; remedy". The caller frees it. */
char *error_text(const struct error *err);
