#include "symbols/files/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/os/clock.h"
#include "base/os/thread.h"
#include "base/vec.h"
#include "symbols/dlopen_table.h"

enum {
    PATIENCE_MS = 250,
    TOTAL_PATIENCE_MS = 1000,
};

struct download {
    uint32_t tag;
    char *build_id;
    char *name;
    char *path; /* in the client's cache, once it has arrived */
};

struct downloads {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    pthread_t worker;
    bool started;
    bool stopping;
    bool cancelled; /* the last download was cut short */
    bool lacks_library;
    VEC(struct download) requests;
    size_t finished; /* how many of the requests, from the first */
    size_t taken;
    uint64_t waited_ns;
    long bytes_done;
    long bytes_total;
};

/* The progress callback takes no context, so it finds the downloads here. */
static _Thread_local struct downloads *served;

struct downloads *downloads_create(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[strspn(servers, " ")])
        return NULL;
    struct downloads *downloads = xcalloc(1, sizeof(*downloads));
    pthread_mutex_init(&downloads->lock, NULL);
    pthread_cond_init(&downloads->wake, NULL);
    return downloads;
}

void downloads_destroy(struct downloads *downloads)
{
    if (!downloads)
        return;
    pthread_mutex_lock(&downloads->lock);
    downloads->stopping = true;
    pthread_cond_signal(&downloads->wake);
    pthread_mutex_unlock(&downloads->lock);
    if (downloads->started)
        pthread_join(downloads->worker, NULL);
    vec_each (request, &downloads->requests) {
        free(request->build_id);
        free(request->name);
        free(request->path);
    }
    vec_free(&downloads->requests);
    pthread_cond_destroy(&downloads->wake);
    pthread_mutex_destroy(&downloads->lock);
    free(downloads);
}

static int note_progress(debuginfod_client *client, long done, long total)
{
    (void)client;
    pthread_mutex_lock(&served->lock);
    served->bytes_done = done;
    served->bytes_total = total;
    const bool cancel = served->cancelled = served->stopping;
    pthread_mutex_unlock(&served->lock);
    return cancel;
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
static void forget_cancelled(const char *build_id)
{
    char *cache = find_cache();
    char *entry = xasprintf("%s/%s/debuginfo", cache, build_id);
    struct stat status;
    if (lstat(entry, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
        unlink(entry);
    free(entry);
    free(cache);
}

static void *serve(void *context)
{
    struct downloads *downloads = served = context;
    __typeof__(debuginfod_begin) *begin = NULL;
    __typeof__(debuginfod_end) *end = NULL;
    __typeof__(debuginfod_find_debuginfo) *find_debuginfo = NULL;
    __typeof__(debuginfod_set_progressfn) *set_progressfn = NULL;
    const struct dlopen_symbol functions[] = {
        {"debuginfod_begin", &begin},
        {"debuginfod_end", &end},
        {"debuginfod_find_debuginfo", &find_debuginfo},
        {"debuginfod_set_progressfn", &set_progressfn},
    };
    debuginfod_client *client =
        dlopen_table_load("libdebuginfod.so.1", functions, COUNT_OF(functions)) ? begin() : NULL;
    if (client)
        set_progressfn(client, note_progress);
    pthread_mutex_lock(&downloads->lock);
    downloads->lacks_library = !client;
    while (client && !downloads->stopping) {
        if (downloads->finished == downloads->requests.count) {
            pthread_cond_wait(&downloads->wake, &downloads->lock);
            continue;
        }
        const char *build_id = downloads->requests.items[downloads->finished].build_id;
        pthread_mutex_unlock(&downloads->lock);
        char *path = NULL;
        const int fd = find_debuginfo(client, (const unsigned char *)build_id, 0, &path);
        if (fd >= 0)
            close(fd);
        else if (downloads->cancelled)
            forget_cancelled(build_id);
        pthread_mutex_lock(&downloads->lock);
        downloads->requests.items[downloads->finished++].path = fd >= 0 ? path : NULL;
        downloads->bytes_done = downloads->bytes_total = 0;
        pthread_cond_broadcast(&downloads->wake);
    }
    pthread_mutex_unlock(&downloads->lock);
    if (client)
        end(client);
    return NULL;
}

/* The lock is held. A request that is queued behind another will be slow, so it is not awaited. */
static void wait_briefly(struct downloads *downloads)
{
    if (downloads->waited_ns > TOTAL_PATIENCE_MS * NS_PER_MS)
        return;
    const uint64_t start = clock_now();
    const struct timespec deadline = clock_deadline(start + PATIENCE_MS * NS_PER_MS);
    while (downloads->finished + 1 == downloads->requests.count && !downloads->lacks_library)
        if (pthread_cond_clockwait(&downloads->wake, &downloads->lock, CLOCK_MONOTONIC, &deadline))
            break;
    downloads->waited_ns += clock_now() - start;
}

void downloads_request(struct downloads *downloads, uint32_t tag, const char *build_id,
                       const char *name)
{
    pthread_mutex_lock(&downloads->lock);
    vec_push(&downloads->requests,
             (struct download){.tag = tag, .build_id = xstrdup(build_id), .name = xstrdup(name)});
    pthread_cond_broadcast(&downloads->wake);
    if (!downloads->started)
        downloads->started =
            thread_start(&downloads->worker, "perftop-fetch", serve, downloads, &(struct error){0});
    wait_briefly(downloads);
    pthread_mutex_unlock(&downloads->lock);
}

bool downloads_take(struct downloads *downloads, uint32_t *tag, int *fd)
{
    *fd = -1;
    pthread_mutex_lock(&downloads->lock);
    while (*fd < 0 && downloads->taken < downloads->finished) {
        const struct download *request = &downloads->requests.items[downloads->taken++];
        *tag = request->tag;
        *fd = request->path ? open(request->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    }
    pthread_mutex_unlock(&downloads->lock);
    return *fd >= 0;
}

char *downloads_progress(struct downloads *downloads)
{
    struct buffer text = {0};
    pthread_mutex_lock(&downloads->lock);
    const size_t waiting = downloads->requests.count - downloads->finished;
    if (waiting && downloads->started && !downloads->lacks_library) {
        buffer_printf(&text, "downloading debug information for %s",
                      downloads->requests.items[downloads->finished].name);
        if (downloads->bytes_total > 0 && downloads->bytes_done <= downloads->bytes_total)
            buffer_printf(&text, ": %.0f%%",
                          100.0 * (double)downloads->bytes_done / (double)downloads->bytes_total);
        if (waiting > 1)
            buffer_printf(&text, " (%zu more to go)", waiting - 1);
    }
    pthread_mutex_unlock(&downloads->lock);
    return text.size ? buffer_take(&text) : NULL;
}

bool downloads_lack_library(struct downloads *downloads)
{
    pthread_mutex_lock(&downloads->lock);
    const bool lacks = downloads->lacks_library;
    pthread_mutex_unlock(&downloads->lock);
    return lacks;
}
