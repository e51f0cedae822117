#include "symbols/files/debuginfod.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/os/clock.h"
#include "base/os/thread.h"
#include "base/vec.h"
#include "symbols/files/download_client.h"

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
    bool lacks_library;
    VEC(struct download) requests;
    size_t finished; /* how many of the requests, from the first */
    size_t taken;
    uint64_t waited_ns;
    long bytes_done;
    long bytes_total;
};

struct downloads *downloads_create(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[strspn(servers, " ")])
        return NULL;
    struct downloads *downloads = xcalloc(1, sizeof(*downloads));
    pthread_mutex_init(&downloads->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&downloads->wake, &attributes);
    pthread_condattr_destroy(&attributes);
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

static bool note_progress(void *context, long done, long total)
{
    struct downloads *downloads = context;
    pthread_mutex_lock(&downloads->lock);
    downloads->bytes_done = done;
    downloads->bytes_total = total;
    const bool cancel = downloads->stopping;
    pthread_mutex_unlock(&downloads->lock);
    return cancel;
}

static void *serve(void *context)
{
    struct downloads *downloads = context;
    struct download_client *client = download_client_open(note_progress, downloads);
    pthread_mutex_lock(&downloads->lock);
    downloads->lacks_library = !client;
    pthread_cond_broadcast(&downloads->wake);
    while (client && !downloads->stopping) {
        if (downloads->finished == downloads->requests.count) {
            pthread_cond_wait(&downloads->wake, &downloads->lock);
            continue;
        }
        const char *build_id = downloads->requests.items[downloads->finished].build_id;
        pthread_mutex_unlock(&downloads->lock);
        char *path = NULL;
        const int fd = download_client_fetch(client, DOWNLOAD_DEBUG_INFO, build_id, &path);
        if (fd >= 0)
            close(fd);
        pthread_mutex_lock(&downloads->lock);
        downloads->requests.items[downloads->finished++].path = fd >= 0 ? path : NULL;
        downloads->bytes_done = downloads->bytes_total = 0;
        pthread_cond_broadcast(&downloads->wake);
    }
    pthread_mutex_unlock(&downloads->lock);
    download_client_close(client);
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
        if (pthread_cond_timedwait(&downloads->wake, &downloads->lock, &deadline))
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
