/* --listen: serves the newest snapshot to Prometheus, on a thread of its own. */
#pragma once

#include "base/error.h"
#include "model/snapshot.h"

enum {
    LISTENER_MAX_CLIENTS = 32, /* one more evicts the oldest */
    LISTENER_TIMEOUT_S = 30,
    LISTENER_MAX_REQUEST = 8192,
};

struct listener;

/* `address` is PORT, HOST:PORT or [IPV6]:PORT; without a host it is loopback, and port 0 is any
 * free one. `tag` replaces the run's own, unless it is NULL. */
struct listener *listener_open(const char *address, const char *tag, struct error *err);
void listener_close(struct listener *listener); /* NULL is fine */

const char *listener_url(const struct listener *listener);
/* Retains the snapshot. It never waits for a client. */
void listener_publish(struct listener *listener, const struct snapshot *snapshot);
