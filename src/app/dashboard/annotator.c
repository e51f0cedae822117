#include "app/dashboard/annotator.h"

#include "app/wakeup_fd.h"
#include "base/os/file.h"
#include "base/os/thread.h"

struct annotator {
    struct session *session;
    int wakeup_fd;
    pthread_t thread;
    bool threaded;
    uint32_t current; /* 0 when idle */
    uint32_t next;
    struct listing *listing;
};

struct annotator *annotator_create(struct session *session, struct error *err)
{
    struct annotator annotator = {.session = session};
    return wakeup_fd_open(&annotator.wakeup_fd, err) ? xmemdup(&annotator, sizeof(annotator))
                                                     : NULL;
}

static void join(struct annotator *annotator)
{
    if (annotator->threaded)
        pthread_join(annotator->thread, NULL);
    annotator->threaded = false;
}

void annotator_destroy(struct annotator *annotator)
{
    if (!annotator)
        return;
    join(annotator);
    listing_free(annotator->listing);
    file_close(&annotator->wakeup_fd);
    free(annotator);
}

static void *annotate(void *context)
{
    struct annotator *annotator = context;
    annotator->listing = session_annotate(annotator->session, annotator->current);
    wakeup_fd_signal(annotator->wakeup_fd);
    return NULL;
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
