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

struct stream_consumer {
    struct consumer_config config;
    int wakeup_fd;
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
    bool awaited; /* snapshots are taken with consumer_await, so no wake-up is needed */
    int failure;
    struct error failure_text;
    const struct snapshot *summary; /* of the latest run that counts */
    struct repeat *repeat;
};

struct stream_consumer *consumer_create(const struct consumer_config *config, struct error *err)
{
    int wakeup_fd = -1;
    int alarm = -1;
    const bool can_stall = config->recording && outfile_has_reader(config->recording);
    if (!wakeup_fd_open(&wakeup_fd, err) || (can_stall && !wakeup_fd_open(&alarm, err))) {
        file_close(&wakeup_fd);
        return NULL;
    }
    struct stream_consumer *consumer = xcalloc(1, sizeof(*consumer));
    consumer->config = *config;
    consumer->wakeup_fd = wakeup_fd;
    consumer->alarm = alarm;
    pthread_mutex_init(&consumer->lock, NULL);
    pthread_cond_init(&consumer->changed, NULL);
    if (config->recording) {
        consumer->writer = recording_writer_create(outfile_fd(config->recording), config->repeat);
        recording_writer_set_alarm(consumer->writer, alarm);
    }
    if (config->repeat)
        consumer->repeat = repeat_create();
    return consumer;
}

void consumer_destroy(struct stream_consumer *consumer)
{
    if (!consumer)
        return;
    for (size_t i = 0; i < consumer->queued; i++)
        snapshot_release(consumer->queue[i]);
    snapshot_release(consumer->summary);
    if (consumer->repeat)
        repeat_destroy(consumer->repeat);
    if (consumer->model)
        model_destroy(consumer->model);
    recording_writer_destroy(consumer->writer);
    pthread_cond_destroy(&consumer->changed);
    pthread_mutex_destroy(&consumer->lock);
    file_close(&consumer->wakeup_fd);
    file_close(&consumer->alarm);
    free(consumer);
}

static void unlock_after_change(struct stream_consumer *consumer)
{
    pthread_cond_broadcast(&consumer->changed);
    pthread_mutex_unlock(&consumer->lock);
}

static const struct snapshot *queue_pop(struct stream_consumer *consumer)
{
    if (!consumer->queued)
        return NULL;
    const struct snapshot *oldest = consumer->queue[0];
    memmove(consumer->queue, consumer->queue + 1, --consumer->queued * sizeof(consumer->queue[0]));
    return oldest;
}

static void queue_push(struct stream_consumer *consumer, const struct snapshot *snapshot)
{
    pthread_mutex_lock(&consumer->lock);
    while (consumer->queued == QUEUE_LENGTH && consumer->config.delivery != DELIVER_NEWEST &&
           !consumer->closed)
        pthread_cond_wait(&consumer->changed, &consumer->lock);
    if (consumer->queued == QUEUE_LENGTH)
        snapshot_release(queue_pop(consumer));
    consumer->queue[consumer->queued++] = snapshot_retain(snapshot);
    if (!consumer->awaited)
        wakeup_fd_signal(consumer->wakeup_fd);
    unlock_after_change(consumer);
}

static void fail_recording(struct stream_consumer *consumer, int error_number,
                           const struct error *text)
{
    recording_writer_destroy(consumer->writer);
    consumer->writer = NULL;
    pthread_mutex_lock(&consumer->lock);
    consumer->failure = error_number;
    consumer->failure_text = *text;
    pthread_mutex_unlock(&consumer->lock);
    wakeup_fd_signal(consumer->wakeup_fd);
}

static void begin_run(struct stream_consumer *consumer)
{
    pthread_mutex_lock(&consumer->lock);
    while (consumer->config.live && consumer->admission == ADMISSION_PENDING)
        pthread_cond_wait(&consumer->changed, &consumer->lock);
    const bool refused = consumer->admission == ADMISSION_REFUSED;
    const bool first = !consumer->summary || !consumer->repeat;
    pthread_mutex_unlock(&consumer->lock);
    consumer->model = refused ? NULL : model_create();
    if (consumer->model && consumer->config.timeline && first)
        model_keep_timeline(consumer->model);
}

/* A repetition that the user interrupted would drag the means down. */
static bool was_cut_short(const struct snapshot *summary, const struct snapshot *earlier)
{
    return earlier && summary->exit_code != earlier->exit_code &&
           (summary->exit_code < 0 || summary->exit_code == EXIT_SIGNALLED + SIGINT);
}

static void end_run(struct stream_consumer *consumer, const struct snapshot *summary)
{
    if (consumer->model)
        model_destroy(consumer->model);
    consumer->model = NULL;
    pthread_mutex_lock(&consumer->lock);
    if (summary && !(consumer->repeat && was_cut_short(summary, consumer->summary))) {
        if (consumer->repeat)
            repeat_add(consumer->repeat, summary);
        snapshot_release(consumer->summary);
        consumer->summary = snapshot_retain(summary);
    }
    consumer->admission = ADMISSION_PENDING;
    pthread_mutex_unlock(&consumer->lock);
    wakeup_fd_signal(consumer->wakeup_fd);
}

static const struct snapshot *apply(struct stream_consumer *consumer, const struct record *record)
{
    if (consumer->writer && !recording_write(consumer->writer, record)) {
        struct error text;
        const int failure = errno;
        outfile_explain(consumer->config.recording, failure, &text);
        fail_recording(consumer, failure, &text);
    }
    const struct snapshot *snapshot = model_apply(consumer->model, record);
    if (!snapshot)
        return NULL;
    if (consumer->config.server)
        metrics_server_publish(consumer->config.server, snapshot);
    else if (consumer->config.delivery >= DELIVER_SUMMARIES)
        model_skip_intervals(consumer->model);
    if (consumer->config.delivery < DELIVER_SUMMARIES ||
        (consumer->config.delivery == DELIVER_SUMMARIES &&
         (snapshot->sequence == 1 || snapshot->ended)))
        queue_push(consumer, snapshot);
    return snapshot;
}

static void take_record(void *context, const struct record *record)
{
    struct stream_consumer *consumer = context;
    if (record->type == RECORD_RUN)
        begin_run(consumer);
    const struct snapshot *snapshot = consumer->model ? apply(consumer, record) : NULL;
    if (record->type == RECORD_RUN && consumer->model && consumer->notice.text)
        apply(consumer, &(struct record){.type = RECORD_NOTICE, .notice = consumer->notice});
    if (record->type == RECORD_END)
        end_run(consumer, snapshot);
    snapshot_release(snapshot);
}

struct record_sink consumer_sink(struct stream_consumer *consumer)
{
    return (struct record_sink){take_record, consumer};
}

void consumer_set_notice(struct stream_consumer *consumer, const char *key, const char *text)
{
    consumer->notice = (struct notice_record){key, text};
}

void consumer_admit(struct stream_consumer *consumer, bool started)
{
    struct error text;
    if (started && consumer->writer && !outfile_commit(consumer->config.recording, &text))
        fail_recording(consumer, EIO, &text);
    pthread_mutex_lock(&consumer->lock);
    consumer->admission = started ? ADMISSION_GRANTED : ADMISSION_REFUSED;
    unlock_after_change(consumer);
}

int consumer_wakeup_fd(const struct stream_consumer *consumer)
{
    return consumer->wakeup_fd;
}

const struct snapshot *consumer_take(struct stream_consumer *consumer)
{
    pthread_mutex_lock(&consumer->lock);
    const struct snapshot *snapshot = queue_pop(consumer);
    unlock_after_change(consumer);
    return snapshot;
}

const struct snapshot *consumer_await(struct stream_consumer *consumer)
{
    pthread_mutex_lock(&consumer->lock);
    consumer->awaited = true;
    while (!consumer->queued && !consumer->closed)
        pthread_cond_wait(&consumer->changed, &consumer->lock);
    const struct snapshot *snapshot = queue_pop(consumer);
    unlock_after_change(consumer);
    return snapshot;
}

void consumer_close(struct stream_consumer *consumer)
{
    pthread_mutex_lock(&consumer->lock);
    consumer->closed = true;
    unlock_after_change(consumer);
}

void consumer_stop_waiting(const struct stream_consumer *consumer)
{
    if (consumer->alarm >= 0)
        wakeup_fd_signal(consumer->alarm);
}

bool consumer_busy(struct stream_consumer *consumer)
{
    pthread_mutex_lock(&consumer->lock);
    const bool busy = consumer->admission != ADMISSION_PENDING;
    pthread_mutex_unlock(&consumer->lock);
    return busy;
}

int consumer_recording_failure(struct stream_consumer *consumer, struct error *err)
{
    pthread_mutex_lock(&consumer->lock);
    const int failure = consumer->failure;
    if (failure)
        *err = consumer->failure_text;
    pthread_mutex_unlock(&consumer->lock);
    return failure;
}

const struct snapshot *consumer_summary(struct stream_consumer *consumer)
{
    pthread_mutex_lock(&consumer->lock);
    const struct snapshot *summary = consumer->repeat    ? repeat_summary(consumer->repeat)
                                     : consumer->summary ? snapshot_retain(consumer->summary)
                                                         : NULL;
    pthread_mutex_unlock(&consumer->lock);
    return summary;
}
