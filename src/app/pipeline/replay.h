/* Plays a recording or a perf.data file, from a file or a pipe, into a sink. One that stops early
 * is given a notice and an END, so that the sink always sees whole runs. */
#pragma once

#include "base/error.h"
#include "stream/record.h"

struct replay_config {
    uint64_t iterations; /* these two say where to stop early; 0 is no limit */
    uint64_t duration_ns;
    bool seekable; /* replay_file_fd will be asked for */
    /* For a perf.data file. With the last two, a recording is refused. */
    const char *symfs;
    const char *event; /* the one that is to lead, or NULL */
    bool converting;
};

struct replay;

/* Whether the path leads to a file that begins like a recording or a perf.data file. */
bool replay_recognises(const char *path);

/* "-" is standard input. It waits for the header, and refuses a foreign or newer file. */
struct replay *replay_open(const char *path, struct replay_config config, struct error *err);
/* Waits for the thread, which must be done or stopped. NULL is fine. */
void replay_close(struct replay *replay);

const char *replay_name(const struct replay *replay);
/* The runs that -r asked for, or 0. */
uint32_t replay_repeat(const struct replay *replay);
/* A descriptor of a recording that holds what has been played, to read again; or -1. */
int replay_file_fd(const struct replay *replay);

/* Plays it all on the calling thread. */
void replay_play(struct replay *replay, struct record_sink sink);
/* Plays it on a thread of its own, which signals replay_wakeup_fd when it is done. */
bool replay_start(struct replay *replay, struct record_sink sink, struct error *err);
int replay_wakeup_fd(const struct replay *replay);
/* Any thread may call it. */
void replay_stop(struct replay *replay);

/* Once it is done: false if the recording held no run at all. */
bool replay_succeeded(const struct replay *replay, struct error *err);
/* Once it is done: whether the recording was cut short or damaged. */
bool replay_incomplete(const struct replay *replay);
