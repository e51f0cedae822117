#include "model/build/wait_records.h"

#include "base/os/clock.h"
#include "model/storage/sample_scan.h"

enum {
    BINS_PER_DOUBLING = 8,
    SLOW_MOST = 256,
    PLACES_MOST = 4096,
    MAGNITUDES = 48,
    /* A slow wait lasts so long, and so many times the usual, and is one in so many waits. */
    SLOW_MS = 50,
    SLOW_FACTOR = 20,
    LEAST_WAITS = 20,
};

struct usual_wait {
    double count;
    double log_sum;             /* a geometric mean is not swayed by the slow waits themselves */
    float at_least[MAGNITUDES]; /* how many lasted for so many doublings of a nanosecond */
};

void link_fill_bucket(struct bucket *bucket, struct dictionary *dictionary,
                      const struct link_record *link)
{
    const struct link_subject subject = {(uint16_t)dictionary_add_label(dictionary, link->object),
                                         (uint8_t)link->kind, (uint8_t)link->other_reason};
    memcpy(&bucket->key.subject, &subject, sizeof(subject));
    bucket->key.source = (uint16_t)dictionary_add_label(dictionary, link->other_name);
    bucket->key.address =
        map_pair(dictionary_check(dictionary, DICTIONARY_STACKS, link->other_stack),
                 (uint32_t)link->other_tid);
}

void wait_end_fill_bucket(struct bucket *bucket, const struct wait_end_record *end)
{
    bucket->key.subject = end->reason;
    bucket->key.address = 1 + (uint64_t)(BINS_PER_DOUBLING * log2(1 + (double)end->ns));
    bucket->longest = (float)end->ns;
}

void slow_waits_take(struct slow_wait_log *log, const struct bucket *bucket,
                     const struct wait_end_record *end, uint64_t sequence)
{
    if (log->usual.count >= PLACES_MOST && !map_get(&log->places, bucket->key.stack))
        return;
    struct usual_wait *usual =
        vec_find_or_add(&log->usual, &log->places, bucket->key.stack, (struct usual_wait){0});
    const double usual_ns =
        usual->count >= LEAST_WAITS ? exp(usual->log_sum / usual->count) : INFINITY;
    usual->count += end->count;
    usual->log_sum += end->count * log1p((double)end->ns);
    const size_t magnitude = (size_t)fmin(log2(1 + (double)end->ns), MAGNITUDES - 1);
    for (size_t i = 0; i <= magnitude; i++)
        usual->at_least[i] += (float)end->count;
    if (end->blocked_ns < SLOW_MS * NS_PER_MS || (double)end->blocked_ns < SLOW_FACTOR * usual_ns ||
        magnitude < 2 || usual->at_least[magnitude - 2] * LEAST_WAITS > usual->count)
        return;
    if (log->slow.count == SLOW_MOST)
        memmove(log->slow.items, log->slow.items + 1, --log->slow.count * sizeof(*log->slow.items));
    vec_push(&log->slow, (struct slow_wait){.sequence = sequence,
                                            .thread = bucket->key.thread,
                                            .stack = bucket->key.stack,
                                            .reason = end->reason,
                                            .ns = (double)end->blocked_ns,
                                            .usual_ns = usual_ns,
                                            .began_s = (double)end->began_ns / NS_PER_S});
}

void slow_waits_publish(const struct slow_wait_log *log, struct snapshot_storage *storage)
{
    storage->slow_wait_count = log->slow.count;
    storage->slow_waits =
        storage_copy(storage, log->slow.items, log->slow.count, sizeof(*log->slow.items));
}

void slow_waits_free(struct slow_wait_log *log)
{
    map_free(&log->places);
    vec_free(&log->usual);
    vec_free(&log->slow);
}
