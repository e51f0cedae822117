#include "model/diagnose/wait_graph/slow_waits.h"

#include "base/os/clock.h"
#include "model/diagnose/subject_figures.h"
#include "model/diagnose/wait_graph/wait_links.h"
#include "model/storage/sample_scan.h"
#include "model/storage/snapshot_storage.h"

#define MOST_LONG_SHARE 0.3 /* of the time: more is no stall, but the thread's usual state */
#define WAITS_PER_STALL 20
#define BUSY_PERCENT 50
#define SHORT_WAIT_NS 50e6

/* The stacks at which a thread waits for a server, or for room to write. */
static struct map requests_of(const struct wait_links *links)
{
    struct map requests = {0};
    vec_each (link, &links->all)
        if (link->kind == LINK_REPLY || link->kind == LINK_OUTPUT || link->kind == LINK_LOCK)
            map_put(&requests, link->stack, 1);
    return requests;
}

bool slow_wait_is_at_lock_or_disk(const struct slow_wait *wait)
{
    return wait->reason == REASON_FUTEX || wait->reason == REASON_FILE_LOCK ||
           wait->reason == REASON_KERNEL_LOCK || wait->reason == REASON_DISK;
}

static bool has_short_waits(const struct snapshot *snapshot, uint32_t stack)
{
    const struct query query = {.window = WINDOW_TOTAL};
    struct sample_scan scan = scan_kind(snapshot, &query, BUCKET_WAIT_END);
    while (scan_next(&scan))
        if (scan.bucket->key.stack == stack && scan.bucket->longest < SHORT_WAIT_NS)
            return true;
    return false;
}

/* For a wait with no short ones at its place to compare it with. Unless it is for a lock or a disk,
 * its thread must otherwise be hard at work, as a timer is not. */
static bool breaks_habit(const struct snapshot *snapshot, const struct slow_wait *wait)
{
    const ptrdiff_t thread = snapshot_find_thread(snapshot, wait->thread);
    if (thread < 0 || wait->thread_long_ns > MOST_LONG_SHARE * snapshot->elapsed_s * NS_PER_S)
        return false;
    if (slow_wait_is_at_lock_or_disk(wait))
        return true;
    return wait->thread_waits >= WAITS_PER_STALL * wait->thread_long_waits ||
           evidence_activity(snapshot, WINDOW_TOTAL, &snapshot->threads[thread]) >= BUSY_PERCENT;
}

static bool holds_up(const struct snapshot *snapshot, const struct slow_wait *wait,
                     const struct map *requests)
{
    if (isnan(wait->usual_ns) && !breaks_habit(snapshot, wait))
        return false;
    const enum wait_nature nature = wait_site_of(snapshot, wait->stack).nature;
    const bool lone_request = isnan(wait->usual_ns) && wait->reason != REASON_SLEEP &&
                              !slow_wait_is_at_lock_or_disk(wait);
    /* Among answers of every length, one that is a little longer is no stall. */
    if (lone_request && (!map_get(requests, wait->stack) || has_short_waits(snapshot, wait->stack)))
        return false;
    return nature != NATURE_HOUSEKEEPING &&
           (wait->reason == REASON_SLEEP || wait->reason == REASON_DISK ||
            wait->reason == REASON_FILE_LOCK || wait->reason == REASON_KERNEL_LOCK ||
            nature == NATURE_LOCK || (nature != NATURE_WORK && map_get(requests, wait->stack)));
}

struct slow_waits slow_waits_of(const struct snapshot *snapshot)
{
    const struct snapshot_storage *storage = storage_of(snapshot);
    struct slow_waits stalls = {0};
    if (!storage->slow_wait_count)
        return stalls;
    struct map sleeps = wait_stacks_that_sleep(snapshot, WINDOW_TOTAL);
    struct wait_links links = wait_links_of(snapshot, WINDOW_TOTAL);
    struct map requests = requests_of(&links);
    for (size_t i = 0; i < storage->slow_wait_count; i++) {
        struct slow_wait wait = storage->slow_waits[i];
        if (wait.reason == REASON_POLL && map_get(&sleeps, wait.stack))
            wait.reason = REASON_SLEEP;
        if (holds_up(snapshot, &wait, &requests))
            vec_push(&stalls.all, wait);
    }
    map_free(&requests);
    wait_links_free(&links);
    map_free(&sleeps);
    return stalls;
}
