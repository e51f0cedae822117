/* Takes in links and ended waits. Both become buckets, and a wait that is far longer than those
 * before it at its place, or is long and comes alone, is also kept by itself, with its time. */
#pragma once

#include "model/storage/snapshot_storage.h"

/* A zeroed one is empty. */
struct slow_wait_log {
    struct map places; /* stack → index in `usual`, plus one */
    VEC(struct usual_wait) usual;
    struct map threads; /* the same, for `habits` */
    VEC(struct wait_habit) habits;
    VEC(struct slow_wait) slow; /* the latest, oldest first */
};

/* These complete a bucket that has its thread, stack, weight and count. */
void link_fill_bucket(struct bucket *bucket, struct dictionary *dictionary,
                      const struct link_record *link);
void wait_end_fill_bucket(struct bucket *bucket, const struct wait_end_record *end);

/* `sequence` is that of the snapshot which the interval will make. */
void slow_waits_take(struct slow_wait_log *log, const struct bucket *bucket,
                     const struct wait_end_record *end, uint64_t sequence);
void slow_waits_publish(struct slow_wait_log *log, struct snapshot_storage *storage);
void slow_waits_free(struct slow_wait_log *log);
