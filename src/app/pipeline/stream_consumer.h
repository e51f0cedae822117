/* The stream's one consumer, live or replayed. On the producer's thread it records each record and
 * applies it to the model, and it queues the snapshots for whoever shows them. */
#pragma once

#include "app/pipeline/metrics_server.h"
#include "app/pipeline/outfile.h"
#include "model/snapshot.h"
#include "stream/record.h"

enum hub_delivery {
    HUB_NEWEST,    /* a full queue loses its oldest snapshot */
    HUB_EVERY,     /* a full queue holds the producer up */
    HUB_SUMMARIES, /* the same, but only a run's first, for its notices, and its last */
    HUB_NOTHING,   /* only hub_summary is wanted */
};

struct hub_config {
    enum hub_delivery delivery;
    bool live;                 /* each run's records wait for hub_admit */
    uint32_t repeat;           /* the runs to take the mean of, or 0 */
    struct outfile *recording; /* these two are borrowed, and may be NULL */
    struct listener *listener;
};

struct hub;

struct hub *hub_create(const struct hub_config *config, struct error *err);
void hub_destroy(struct hub *hub);
struct record_sink hub_sink(struct hub *hub);

/* A notice of the front end's own, with which the next runs begin. Call it before hub_admit. */
void hub_set_notice(struct hub *hub, const char *key, const char *text);
/* Lets a live run's records in, or discards them all if its command could not be started. */
void hub_admit(struct hub *hub, bool started);

/* Rings when a snapshot is queued for hub_take, a run has ended, or recording has failed. */
int hub_bell(const struct hub *hub);
/* The oldest queued snapshot, which the caller releases, or NULL. */
const struct snapshot *hub_take(struct hub *hub);
/* The same, but it waits, and returns NULL only after hub_close. */
const struct snapshot *hub_await(struct hub *hub);
/* Says that no run follows, or that nobody takes snapshots any more: the producer never waits. */
void hub_close(struct hub *hub);
/* From now on, the recording fails if its reader stalls. */
void hub_hurry(const struct hub *hub);

/* From hub_admit until the producer has delivered the END. */
bool hub_busy(struct hub *hub);
/* 0, or the errno that ended the recording, which `err` then words. */
int hub_recording_failure(struct hub *hub, struct error *err);
/* The totals of the run, or the means of all. The caller releases them. NULL before any END. */
const struct snapshot *hub_summary(struct hub *hub);
