#include "symbols/files/download_client.h"

#include <elfutils/debuginfod.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "symbols/dlopen_table.h"

struct download_client {
    debuginfod_client *handle;
    __typeof__(debuginfod_end) *end;
    __typeof__(debuginfod_find_debuginfo) *find[DOWNLOAD_EXECUTABLE + 1];
    bool (*should_cancel)(void *context, long done, long total);
    void *context;
    bool cancelled;
};

/* The progress callback takes no context, so it finds the client here. */
static _Thread_local struct download_client *fetching;

static int note_progress(debuginfod_client *handle, long done, long total)
{
    (void)handle;
    return fetching->cancelled = fetching->should_cancel(fetching->context, done, total);
}

struct download_client *
download_client_open(bool (*should_cancel)(void *context, long done, long total), void *context)
{
    struct download_client client = {.should_cancel = should_cancel, .context = context};
    __typeof__(debuginfod_begin) *begin = NULL;
    __typeof__(debuginfod_set_progressfn) *set_progressfn = NULL;
    const struct dlopen_symbol functions[] = {
        {"debuginfod_begin", &begin},
        {"debuginfod_end", &client.end},
        {"debuginfod_find_debuginfo", &client.find[DOWNLOAD_DEBUG_INFO]},
        {"debuginfod_find_executable", &client.find[DOWNLOAD_EXECUTABLE]},
        {"debuginfod_set_progressfn", &set_progressfn},
    };
    if (dlopen_table_load("libdebuginfod.so.1", functions, COUNT_OF(functions)))
        client.handle = begin();
    if (!client.handle)
        return NULL;
    set_progressfn(client.handle, note_progress);
    return xmemdup(&client, sizeof(client));
}

void download_client_close(struct download_client *client)
{
    if (client)
        client->end(client->handle);
    free(client);
}

/* Where libdebuginfod keeps its files, for the caller to free. */
static char *find_cache(void)
{
    const char *chosen = getenv("DEBUGINFOD_CACHE_PATH");
    const char *caches = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (chosen)
        return xstrdup(chosen);
    char *old = xasprintf("%s/.debuginfod_client_cache", home ? home : "");
    if (access(old, F_OK) == 0)
        return old;
    free(old);
    return caches && *caches ? xasprintf("%s/debuginfod_client", caches)
                             : xasprintf("%s/.cache/debuginfod_client", home ? home : "");
}

/* Before 0.190, libdebuginfod records a cancelled download as "not found", with an empty file that
 * would hide the real one from the next run, and from gdb. */
static void forget_cancelled(const char *build_id, const char *kind)
{
    char *cache = find_cache();
    char *entry = xasprintf("%s/%s/%s", cache, build_id, kind);
    struct stat status;
    if (lstat(entry, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
        unlink(entry);
    free(entry);
    free(cache);
}

int download_client_fetch(struct download_client *client, enum download_kind kind,
                          const char *build_id, char **path)
{
    fetching = client;
    client->cancelled = false;
    const int fd = client->find[kind](client->handle, (const unsigned char *)build_id, 0, path);
    if (fd < 0 && client->cancelled)
        forget_cancelled(build_id, kind == DOWNLOAD_EXECUTABLE ? "executable" : "debuginfo");
    return fd < 0 ? -1 : fd;
}
