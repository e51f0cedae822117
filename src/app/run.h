/* What batch mode and the dashboard share: where the stream comes from, where it is recorded and
 * served, and how the exit status is reached. */
#pragma once

#include "app/modes/fail_if.h"
#include "app/pipeline/live.h"
#include "app/pipeline/replay.h"

struct run {
    const struct options *options;
    struct signals *signals;
    struct settings settings;
    struct fail_if fail_if;
    struct plan_with sources; /* zeroed in a replay */
    struct stream_consumer *consumer;
    /* Each is NULL unless its option was given. */
    struct control *control;
    struct replay *replay;
    struct outfile *recording;
    struct metrics_server *server;
};

/* Opens all that the options name, but starts nothing. Call run_close whether or not it fails. */
bool run_open(struct run *run, const struct options *options, struct signals *signals,
              bool dashboard, struct error *err);
void run_close(struct run *run);

/* The runs to take the mean of, or 0. */
uint32_t run_repeat(const struct run *run);
/* For batch mode; the dashboard adds to it. */
struct live_config run_live_config(const struct run *run);
/* Once it has started: the address served, and where an earlier recording went. */
void run_announce(const struct run *run, void (*say)(void *context, const char *text),
                  void *context);

/* After the stream's end: says what went wrong, and returns the first exit status that applies.
 * `status` is the front end's own failure, or else the command's, or 0. `cut_short` says that the
 * run was ended by something that nobody chose, such as a reader that left. */
int run_conclude(const struct run *run, int status, bool cut_short);
