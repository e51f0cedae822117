/* Scripts a stream of records into a model, for tests. It starts with a RUN of "./app" (pid 100),
 * a counted task-clock, the metric cpu_percent, and task-clock as the sampled event. */
#pragma once

#include "model/model.h"

enum {
    STREAM_PID = 100,
    STREAM_CLOCK = 1, /* the id of task-clock */
};

struct stream;

struct stream *stream_create(void);
/* Also hands every record to `sink`. */
struct stream *stream_create_with_sink(struct record_sink sink);
/* Releases every snapshot that it returned. */
void stream_destroy(struct stream *stream);

/* For whatever the helpers below do not cover. */
const struct snapshot *stream_send(struct stream *stream, struct record record);

/* These return the new id. */
uint32_t stream_event(struct stream *stream, const char *name);
uint32_t stream_missing_event(struct stream *stream, const char *name, const char *reason);
uint32_t stream_thread(struct stream *stream, int32_t pid, int32_t tid, const char *name);
uint32_t stream_object(struct stream *stream, enum data_kind kind, const char *name);
/* Frames run from the outermost, as in "main;libc.so.6!write;[kernel]!vfs_write". The module is
 * /srv/app unless one is given, and a leading '~' marks an inlined frame. "f from a.c:7" gives a
 * file and a line, and a .py file makes it Python. */
uint32_t stream_stack(struct stream *stream, const char *frames);
uint32_t stream_function(struct stream *stream, const char *frame);

/* Names in the formula are matched with the events so far. */
void stream_metric(struct stream *stream, const char *name, const char *label,
                   enum metric_unit unit, const char *formula);
void stream_sampling(struct stream *stream, struct sampling_record sampling);
void stream_exit(struct stream *stream, uint32_t thread);

/* `count` samples of the leading event, each with a period of 1,000,000. */
void stream_samples(struct stream *stream, uint32_t thread, const char *frames, unsigned count);
void stream_wait(struct stream *stream, uint32_t thread, const char *frames, const char *reason,
                 uint64_t ns);
/* Adds to a thread's count and to the total. Thread 0 adds to the total alone. */
void stream_count(struct stream *stream, uint32_t thread, uint32_t event, double count);
void stream_off_cpu(struct stream *stream, uint32_t thread, double blocked_ns, double runqueue_ns);
/* For the next tick alone. */
void stream_outside(struct stream *stream, struct outside_limits outside);
/* Replaces the total that the next tick would send for its event. */
void stream_total(struct stream *stream, struct total_record total);

/* Ends an interval of one second. The stream keeps the snapshots. */
const struct snapshot *stream_tick(struct stream *stream);
const struct snapshot *stream_end(struct stream *stream, int exit_code);
