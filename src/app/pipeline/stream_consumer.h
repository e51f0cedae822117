/* The stream's one consumer, live or replayed. On the producer's thread it records each record and
 * applies it to the model, and it queues the snapshots for whoever shows them. */
#pragma once

#include "app/pipeline/metrics_server.h"
#include "app/pipeline/outfile.h"
#include "model/snapshot.h"
#include "stream/record.h"

enum consumer_delivery {
    DELIVER_NEWEST,    /* a full queue loses its oldest snapshot */
    DELIVER_EVERY,     /* a full queue holds the producer up */
    DELIVER_SUMMARIES, /* the same, but only a run's first, for its notices, and its last */
    DELIVER_NOTHING,   /* only consumer_summary is wanted */
};

struct consumer_config {
    enum consumer_delivery delivery;
    bool live;                 /* each run's records wait for consumer_admit */
    bool timeline;             /* the first run's summary is to have one */
    uint32_t repeat;           /* the runs to take the mean of, or 0 */
    struct outfile *recording; /* these two are borrowed, and may be NULL */
    struct metrics_server *server;
};

struct stream_consumer;

struct stream_consumer *consumer_create(const struct consumer_config *config, struct error *err);
void consumer_destroy(struct stream_consumer *consumer);
struct record_sink consumer_sink(struct stream_consumer *consumer);

/* A notice of the front end's own, with which the next runs begin. Call it before consumer_admit.
 */
void consumer_set_notice(struct stream_consumer *consumer, const char *key, const char *text);
/* Lets a live run's records in, or discards them all if its command could not be started. */
void consumer_admit(struct stream_consumer *consumer, bool started);

/* Readable when a snapshot is queued for consumer_take, a run has ended, or recording has failed.
 */
int consumer_wakeup_fd(const struct stream_consumer *consumer);
/* The oldest queued snapshot, which the caller releases, or NULL. */
const struct snapshot *consumer_take(struct stream_consumer *consumer);
/* The same, but it waits, and returns NULL only after consumer_close. */
const struct snapshot *consumer_await(struct stream_consumer *consumer);
/* Says that no run follows, or that nobody takes snapshots any more: the producer never waits. */
void consumer_close(struct stream_consumer *consumer);
/* From now on, a stalled reader of the recording makes the write fail instead of waiting. */
void consumer_stop_waiting(const struct stream_consumer *consumer);

/* From consumer_admit until the producer has delivered the END. */
bool consumer_busy(struct stream_consumer *consumer);
/* 0, or the errno that ended the recording, which `err` then words. */
int consumer_recording_failure(struct stream_consumer *consumer, struct error *err);
/* The totals of the run, or the means of all. The caller releases them. NULL before any END. */
const struct snapshot *consumer_summary(struct stream_consumer *consumer);
