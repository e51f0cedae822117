#include "app/dashboard/annotator.h"

#include "app/wakeup_fd.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/thread.h"
#include "symbols/recorded_listing.h"

struct annotator {
    struct session *session;
    char *symfs;
    atomic_bool stopped;
    const struct snapshot *latest;  /* these two only in a replay */
    const struct snapshot *working; /* the job's own */
    int wakeup_fd;
    pthread_t thread;
    bool threaded;
    uint32_t current; /* 0 when idle */
    uint32_t next;
    struct listing *listing;
};

struct annotator *annotator_create(struct session *session, const char *symfs, struct error *err)
{
    int wakeup_fd = -1;
    if (!wakeup_fd_open(&wakeup_fd, err))
        return NULL;
    struct annotator *annotator = xcalloc(1, sizeof(*annotator));
    annotator->session = session;
    annotator->symfs = symfs ? realpath(symfs, NULL) : NULL;
    annotator->wakeup_fd = wakeup_fd;
    return annotator;
}

static void join(struct annotator *annotator)
{
    if (annotator->threaded)
        pthread_join(annotator->thread, NULL);
    annotator->threaded = false;
    snapshot_release(annotator->working);
    annotator->working = NULL;
}

void annotator_destroy(struct annotator *annotator)
{
    if (!annotator)
        return;
    annotator->stopped = true;
    join(annotator);
    snapshot_release(annotator->latest);
    free(annotator->symfs);
    listing_free(annotator->listing);
    file_close(&annotator->wakeup_fd);
    free(annotator);
}

static struct listing *annotate_recorded(struct annotator *annotator)
{
    const struct snapshot *snapshot = annotator->working;
    const struct function *named =
        snapshot ? snapshot_function(snapshot, annotator->current) : NULL;
    if (!named)
        return xmemdup(&(struct listing){.note = xstrdup("there is no such function")},
                       sizeof(struct listing));
    const struct code_module module = {.path = named->module->path,
                                       .build_id = named->module->build_id,
                                       .kernel = named->module->kernel};
    const struct code_function function = {
        .module = &module, .start = named->start, .inlined = named->inlined};
    const struct recorded_origin origin = {.symfs = annotator->symfs,
                                           .stopped = &annotator->stopped};
    return recorded_listing(&function, &origin, (int64_t)(snapshot->unix_ns / NS_PER_S));
}

static void *annotate(void *context)
{
    struct annotator *annotator = context;
    annotator->listing = annotator->session
                             ? session_annotate(annotator->session, annotator->current)
                             : annotate_recorded(annotator);
    wakeup_fd_signal(annotator->wakeup_fd);
    return NULL;
}

void annotator_take_snapshot(struct annotator *annotator, const struct snapshot *snapshot)
{
    if (!annotator || annotator->session)
        return;
    snapshot_release(annotator->latest);
    annotator->latest = snapshot_retain(snapshot);
}

void annotator_request(struct annotator *annotator, uint32_t function)
{
    if (annotator->current) {
        annotator->next = function == annotator->current ? 0 : function;
        return;
    }
    struct error err;
    annotator->current = function;
    annotator->next = 0;
    if (!function)
        return;
    annotator->working = annotator->latest ? snapshot_retain(annotator->latest) : NULL;
    annotator->threaded = thread_start(&annotator->thread, "annotator", annotate, annotator, &err);
    if (!annotator->threaded) {
        annotator->listing =
            xmemdup(&(struct listing){.note = error_text(&err)}, sizeof(struct listing));
        wakeup_fd_signal(annotator->wakeup_fd);
    }
}

int annotator_wakeup_fd(const struct annotator *annotator)
{
    return annotator->wakeup_fd;
}

struct listing *annotator_take(struct annotator *annotator, uint32_t *function)
{
    if (!wakeup_fd_clear(annotator->wakeup_fd))
        return NULL;
    join(annotator);
    struct listing *listing = annotator->listing;
    *function = annotator->current;
    annotator->listing = NULL;
    annotator->current = 0;
    annotator_request(annotator, annotator->next);
    return listing;
}
