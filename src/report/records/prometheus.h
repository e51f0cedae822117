/* A snapshot in Prometheus's text exposition format. Counters never fall, even across a zeroing.
 * What was not measured has no series. */
#pragma once

#include "base/buffer.h"
#include "model/snapshot.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* `tag` replaces the run's own, unless it is NULL. */
void prometheus_write(struct buffer *out, const struct snapshot *snapshot, const char *tag);
