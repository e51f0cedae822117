/* The recent snapshots, for going back in time. The oldest go once a memory bound is passed. */
#pragma once

#include "model/snapshot.h"

enum {
    HISTORY_DEFAULT_BYTES = 4 << 20
};

struct history;

struct history *history_create(size_t max_bytes);
void history_destroy(struct history *history);

/* Retains the snapshot. The newest two always stay. The END's replaces the last tick's, whose
 * sequence number it shares. */
void history_add(struct history *history, const struct snapshot *snapshot);

size_t history_count(const struct history *history);
/* Age 0 is the newest. NULL past the oldest. Borrowed until the next history_add. */
const struct snapshot *history_at(const struct history *history, size_t age);
/* The snapshot `steps` intervals after `from` (before it, if negative), or the nearest one held. */
const struct snapshot *history_step(const struct history *history, const struct snapshot *from,
                                    int steps);
