#include "app/pipeline/stream_consumer.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "app/wakeup_fd.h"
#include "base/os/file.h"
#include "model/compare/repeat.h"
#include "model/model.h"
#include "stream/recording.h"
#include "target/launch.h"

enum {
    QUEUE_LENGTH = 4
};

enum admission {
    ADMISSION_PENDING,
    ADMISSION_GRANTED,
    ADMISSION_REFUSED,
};

struct hub {
    struct hub_config config;
    int bell;
    int alarm; /* for a recording that can stall, else -1 */
    struct notice_record notice;

    /* The producer's own. */
    struct model *model; /* NULL between runs, and while one is discarded */
    struct recording_writer *writer;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    enum admission admission;
    const struct snapshot *queue[QUEUE_LENGTH];
    size_t queued;
    bool closed;
    bool awaited; /* the consumer does not listen to the bell */
    int failure;
    struct error failure_text;
    const struct snapshot *summary; /* of the latest run that counts */
    struct repeat *repeat;
};

struct hub *hub_create(const struct hub_config *config, struct error *err)
{
    int bell = -1;
    int alarm = -1;
    const bool can_stall = config->recording && outfile_has_reader(config->recording);
    if (!bell_open(&bell, err) || (can_stall && !bell_open(&alarm, err))) {
        file_close(&bell);
        return NULL;
    }
    struct hub *hub = xcalloc(1, sizeof(*hub));
    hub->config = *config;
    hub->bell = bell;
    hub->alarm = alarm;
    pthread_mutex_init(&hub->lock, NULL);
    pthread_cond_init(&hub->changed, NULL);
    if (config->recording) {
        hub->writer = recording_writer_create(outfile_fd(config->recording), config->repeat);
        recording_writer_set_alarm(hub->writer, alarm);
    }
    if (config->repeat)
        hub->repeat = repeat_create();
    return hub;
}

void hub_destroy(struct hub *hub)
{
    if (!hub)
        return;
    for (size_t i = 0; i < hub->queued; i++)
        snapshot_release(hub->queue[i]);
    snapshot_release(hub->summary);
    if (hub->repeat)
        repeat_destroy(hub->repeat);
    if (hub->model)
        model_destroy(hub->model);
    recording_writer_destroy(hub->writer);
    pthread_cond_destroy(&hub->changed);
    pthread_mutex_destroy(&hub->lock);
    file_close(&hub->bell);
    file_close(&hub->alarm);
    free(hub);
}

static void unlock_after_change(struct hub *hub)
{
    pthread_cond_broadcast(&hub->changed);
    pthread_mutex_unlock(&hub->lock);
}

static const struct snapshot *queue_pop(struct hub *hub)
{
    if (!hub->queued)
        return NULL;
    const struct snapshot *oldest = hub->queue[0];
    memmove(hub->queue, hub->queue + 1, --hub->queued * sizeof(hub->queue[0]));
    return oldest;
}

static void queue_push(struct hub *hub, const struct snapshot *snapshot)
{
    pthread_mutex_lock(&hub->lock);
    while (hub->queued == QUEUE_LENGTH && hub->config.delivery != HUB_NEWEST && !hub->closed)
        pthread_cond_wait(&hub->changed, &hub->lock);
    if (hub->queued == QUEUE_LENGTH)
        snapshot_release(queue_pop(hub));
    hub->queue[hub->queued++] = snapshot_retain(snapshot);
    if (!hub->awaited)
        bell_ring(hub->bell);
    unlock_after_change(hub);
}

static void fail_recording(struct hub *hub, int error_number, const struct error *text)
{
    recording_writer_destroy(hub->writer);
    hub->writer = NULL;
    pthread_mutex_lock(&hub->lock);
    hub->failure = error_number;
    hub->failure_text = *text;
    pthread_mutex_unlock(&hub->lock);
    bell_ring(hub->bell);
}

static void begin_run(struct hub *hub)
{
    pthread_mutex_lock(&hub->lock);
    while (hub->config.live && hub->admission == ADMISSION_PENDING)
        pthread_cond_wait(&hub->changed, &hub->lock);
    const bool refused = hub->admission == ADMISSION_REFUSED;
    pthread_mutex_unlock(&hub->lock);
    hub->model = refused ? NULL : model_create();
}

/* A repetition that the user interrupted would drag the means down. */
static bool was_cut_short(const struct snapshot *summary, const struct snapshot *earlier)
{
    return earlier && summary->exit_code != earlier->exit_code &&
           (summary->exit_code < 0 || summary->exit_code == EXIT_SIGNALLED + SIGINT);
}

static void end_run(struct hub *hub, const struct snapshot *summary)
{
    if (hub->model)
        model_destroy(hub->model);
    hub->model = NULL;
    pthread_mutex_lock(&hub->lock);
    if (summary && !(hub->repeat && was_cut_short(summary, hub->summary))) {
        if (hub->repeat)
            repeat_add(hub->repeat, summary);
        snapshot_release(hub->summary);
        hub->summary = snapshot_retain(summary);
    }
    hub->admission = ADMISSION_PENDING;
    pthread_mutex_unlock(&hub->lock);
    bell_ring(hub->bell);
}

static const struct snapshot *apply(struct hub *hub, const struct record *record)
{
    if (hub->writer && !recording_write(hub->writer, record)) {
        struct error text;
        const int failure = errno;
        outfile_explain(hub->config.recording, failure, &text);
        fail_recording(hub, failure, &text);
    }
    const struct snapshot *snapshot = model_apply(hub->model, record);
    if (!snapshot)
        return NULL;
    if (hub->config.listener)
        listener_publish(hub->config.listener, snapshot);
    else if (hub->config.delivery >= HUB_SUMMARIES)
        model_skip_intervals(hub->model);
    if (hub->config.delivery < HUB_SUMMARIES ||
        (hub->config.delivery == HUB_SUMMARIES && (snapshot->sequence == 1 || snapshot->ended)))
        queue_push(hub, snapshot);
    return snapshot;
}

static void take_record(void *context, const struct record *record)
{
    struct hub *hub = context;
    if (record->type == RECORD_RUN)
        begin_run(hub);
    const struct snapshot *snapshot = hub->model ? apply(hub, record) : NULL;
    if (record->type == RECORD_RUN && hub->model && hub->notice.text)
        apply(hub, &(struct record){.type = RECORD_NOTICE, .notice = hub->notice});
    if (record->type == RECORD_END)
        end_run(hub, snapshot);
    snapshot_release(snapshot);
}

struct record_sink hub_sink(struct hub *hub)
{
    return (struct record_sink){take_record, hub};
}

void hub_set_notice(struct hub *hub, const char *key, const char *text)
{
    hub->notice = (struct notice_record){key, text};
}

void hub_admit(struct hub *hub, bool started)
{
    struct error text;
    if (started && hub->writer && !outfile_commit(hub->config.recording, &text))
        fail_recording(hub, EIO, &text);
    pthread_mutex_lock(&hub->lock);
    hub->admission = started ? ADMISSION_GRANTED : ADMISSION_REFUSED;
    unlock_after_change(hub);
}

int hub_bell(const struct hub *hub)
{
    return hub->bell;
}

const struct snapshot *hub_take(struct hub *hub)
{
    pthread_mutex_lock(&hub->lock);
    const struct snapshot *snapshot = queue_pop(hub);
    unlock_after_change(hub);
    return snapshot;
}

const struct snapshot *hub_await(struct hub *hub)
{
    pthread_mutex_lock(&hub->lock);
    hub->awaited = true;
    while (!hub->queued && !hub->closed)
        pthread_cond_wait(&hub->changed, &hub->lock);
    const struct snapshot *snapshot = queue_pop(hub);
    unlock_after_change(hub);
    return snapshot;
}

void hub_close(struct hub *hub)
{
    pthread_mutex_lock(&hub->lock);
    hub->closed = true;
    unlock_after_change(hub);
}

void hub_hurry(const struct hub *hub)
{
    if (hub->alarm >= 0)
        bell_ring(hub->alarm);
}

bool hub_busy(struct hub *hub)
{
    pthread_mutex_lock(&hub->lock);
    const bool busy = hub->admission != ADMISSION_PENDING;
    pthread_mutex_unlock(&hub->lock);
    return busy;
}

int hub_recording_failure(struct hub *hub, struct error *err)
{
    pthread_mutex_lock(&hub->lock);
    const int failure = hub->failure;
    if (failure)
        *err = hub->failure_text;
    pthread_mutex_unlock(&hub->lock);
    return failure;
}

const struct snapshot *hub_summary(struct hub *hub)
{
    pthread_mutex_lock(&hub->lock);
    const struct snapshot *summary = hub->repeat    ? repeat_summary(hub->repeat)
                                     : hub->summary ? snapshot_retain(hub->summary)
                                                    : NULL;
    pthread_mutex_unlock(&hub->lock);
    return summary;
}
