#include "model/build/buckets/wait_records.h"

#include "base/os/clock.h"
#include "model/storage/sample_scan.h"

enum {
    BINS_PER_DOUBLING = 8,
    SLOW_MOST = 256,
    PLACES_MOST = 4096,
    MAGNITUDES = 48,
    /* A wait is slow if it lasts at least SLOW_MS and SLOW_FACTOR times the usual, and at most one
     * in LEAST_WAITS at its place comes near its length. */
    SLOW_MS = 50,
    SLOW_FACTOR = 20,
    LEAST_WAITS = 20,
};

struct usual_wait {
    double count;
    double log_sum;             /* a geometric mean is not swayed by the slow waits themselves */
    float at_least[MAGNITUDES]; /* how many lasted for so many doublings of a nanosecond */
};

/* Of one thread. */
struct wait_habit {
    double waits;
    double long_waits;
    double long_ns;
    uint64_t long_ended_ns;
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

/* Counts a wait at its place. Returns what is usual there if this one stands out, or NAN. */
static double stands_out(struct slow_wait_log *log, uint32_t stack,
                         const struct wait_end_record *end)
{
    if (log->usual.count >= PLACES_MOST && !map_get(&log->places, stack))
        return NAN;
    struct usual_wait *usual =
        vec_find_or_add(&log->usual, &log->places, stack, (struct usual_wait){0});
    const double usual_ns =
        usual->count >= LEAST_WAITS ? exp(usual->log_sum / usual->count) : INFINITY;
    usual->count += end->count;
    usual->log_sum += end->count * log1p((double)end->ns);
    const size_t magnitude = (size_t)fmin(log2(1 + (double)end->ns), MAGNITUDES - 1);
    for (size_t i = 0; i <= magnitude; i++)
        usual->at_least[i] += (float)end->count;
    return (double)end->blocked_ns < SLOW_FACTOR * usual_ns || magnitude < 2 ||
                   usual->at_least[magnitude - 2] * LEAST_WAITS > usual->count
               ? NAN
               : usual_ns;
}

/* Counts a wait for its thread. Returns whether it is long, and well clear of the last such. */
static bool comes_alone(struct slow_wait_log *log, uint32_t thread,
                        const struct wait_end_record *end)
{
    if (log->habits.count >= PLACES_MOST && !map_get(&log->threads, thread))
        return false;
    struct wait_habit *habit =
        vec_find_or_add(&log->habits, &log->threads, thread, (struct wait_habit){0});
    habit->waits += end->count;
    if (end->ns < SLOW_MS * NS_PER_MS)
        return false;
    const bool alone = end->began_ns >= habit->long_ended_ns + end->ns;
    habit->long_waits += end->count;
    habit->long_ns += end->count * (double)end->ns;
    habit->long_ended_ns = end->began_ns + end->ns;
    return alone;
}

/* Drops the oldest wait that has no usual length to compare with, or else the oldest of all. Such
 * waits are mostly for work, and must not push real stalls out. */
static void make_room(struct slow_wait_log *log)
{
    size_t gone = 0;
    while (gone < SLOW_MOST / 2 && !isnan(log->slow.items[gone].usual_ns))
        gone++;
    gone %= SLOW_MOST / 2;
    memmove(log->slow.items + gone, log->slow.items + gone + 1,
            (--log->slow.count - gone) * sizeof(*log->slow.items));
}

void slow_waits_take(struct slow_wait_log *log, const struct bucket *bucket,
                     const struct wait_end_record *end, uint64_t sequence)
{
    const double usual_ns = stands_out(log, bucket->key.stack, end);
    const bool alone = comes_alone(log, bucket->key.thread, end);
    if (end->blocked_ns < SLOW_MS * NS_PER_MS || (isnan(usual_ns) && !alone))
        return;
    if (log->slow.count == SLOW_MOST)
        make_room(log);
    vec_push(&log->slow, (struct slow_wait){.sequence = sequence,
                                            .thread = bucket->key.thread,
                                            .stack = bucket->key.stack,
                                            .reason = end->reason,
                                            .ns = (double)end->blocked_ns,
                                            .usual_ns = usual_ns,
                                            .began_s = (double)end->began_ns / NS_PER_S});
}

void slow_waits_publish(struct slow_wait_log *log, struct snapshot_storage *storage)
{
    vec_each (wait, &log->slow) {
        const uint64_t place = map_get(&log->threads, wait->thread);
        const struct wait_habit habit =
            place ? log->habits.items[place - 1] : (struct wait_habit){0};
        wait->thread_long_ns = habit.long_ns;
        wait->thread_long_waits = habit.long_waits;
        wait->thread_waits = habit.waits;
    }
    storage->slow_wait_count = log->slow.count;
    storage->slow_waits =
        storage_copy(storage, log->slow.items, log->slow.count, sizeof(*log->slow.items));
}

void slow_waits_free(struct slow_wait_log *log)
{
    map_free(&log->places);
    vec_free(&log->usual);
    map_free(&log->threads);
    vec_free(&log->habits);
    vec_free(&log->slow);
}
