/* Fetches debug files from the servers in DEBUGINFOD_URLS, one at a time, on its own thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct downloads;

/* NULL unless DEBUGINFOD_URLS is set. Nothing is loaded or contacted before the first request. */
struct downloads *downloads_create(void);
/* Cancels what is under way. Accepts NULL. */
void downloads_destroy(struct downloads *downloads);

/* `tag` comes back with the result, and is not 0. `name` is for the progress text. It waits a
 * moment, so that a file from the cache or a near server names even the first samples. */
void downloads_request(struct downloads *downloads, uint32_t tag, const char *build_id,
                       const char *name);
/* Takes one file that has arrived: its tag, and a descriptor for the caller to close. */
bool downloads_take(struct downloads *downloads, uint32_t *tag, int *fd);

/* What is under way, for the caller to free, or NULL. */
char *downloads_progress(struct downloads *downloads);
bool downloads_lack_library(struct downloads *downloads);
