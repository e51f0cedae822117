/* --listen: serves the newest snapshot to Prometheus, on a thread of its own. */
#pragma once

#include "base/error.h"
#include "model/snapshot.h"

enum {
    METRICS_MAX_CLIENTS = 32, /* one more evicts the oldest */
    METRICS_TIMEOUT_S = 30,
    METRICS_MAX_REQUEST = 8192,
};

struct metrics_server;

/* `address` is PORT, HOST:PORT or [IPV6]:PORT; without a host it is loopback, and port 0 is any
 * free one. `tag` replaces the run's own, unless it is NULL. */
struct metrics_server *metrics_server_open(const char *address, const char *tag, struct error *err);
void metrics_server_close(struct metrics_server *server); /* NULL is fine */

const char *metrics_server_url(const struct metrics_server *server);
/* Retains the snapshot. It never waits for a client. */
void metrics_server_publish(struct metrics_server *server, const struct snapshot *snapshot);
