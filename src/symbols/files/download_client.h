/* Downloads by build-id, through libdebuginfod. It is optional, and is loaded at run time. */
#pragma once

#include <stdbool.h>

enum download_kind {
    DOWNLOAD_DEBUG_INFO,
    DOWNLOAD_EXECUTABLE,
};

struct download_client;

/* NULL without the library. `should_cancel` is called as a download goes on. */
struct download_client *
download_client_open(bool (*should_cancel)(void *context, long done, long total), void *context);
void download_client_close(struct download_client *client); /* NULL is fine */

/* Returns a descriptor, or -1. Unless `path` is NULL, success sets it, for the caller to free. */
int download_client_fetch(struct download_client *client, enum download_kind kind,
                          const char *build_id, char **path);
