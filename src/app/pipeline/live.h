/* One live run: the session, the command if one is launched, and what starts and stops measuring.
 * The caller's poll loop drives it, on the main thread. */
#pragma once

#include <poll.h>

#include "app/options/plan_from_options.h"
#include "app/pipeline/control.h"
#include "app/pipeline/stream_consumer.h"
#include "app/signals.h"
#include "collect/session.h"

enum {
    LIVE_POLL_SLOTS = 3,
    /* How long a command may take to answer SIGINT before perftop ends it. */
    LIVE_CTRL_C_GRACE_S = 5,
    LIVE_SIGINT_GRACE_S = 1,
};

struct live_config {
    const struct plan_with *sources;
    const struct inheritance *inheritance;
    struct stream_consumer *consumer;
    struct control *control; /* or NULL */
    bool dashboard;
    pid_t picked; /* the target, when the options name none */
    int terminal; /* a pty for those of the command's streams that are terminals, or -1 */
};

struct live;

/* On failure, `status` is what perftop should exit with. */
struct live *live_start(const struct live_config *config, int *status, struct error *err);
/* Waits for the consumer to take everything. Call live_stop first. */
void live_destroy(struct live *live);
struct session *live_session(const struct live *live);

/* Fills in what to poll, and returns the milliseconds until it needs live_serve anyway, or -1. */
int live_prepare_poll(const struct live *live, struct pollfd polled[LIVE_POLL_SLOTS]);
void live_serve(struct live *live);
void live_signal(struct live *live, struct signal_event event);
/* Passes a stop or a continuation on to a command that has a terminal of its own. */
void live_signal_command(const struct live *live, int number);

/* Whether the last tick was taken. */
bool live_finished(const struct live *live);
/* Finishes, and ends a command that still runs, calling `meanwhile` (or NULL) while it waits. */
void live_stop(struct live *live, void (*meanwhile)(void *context), void *context);
/* The status of a command that ended by itself; otherwise 0. */
int live_status(const struct live *live);
