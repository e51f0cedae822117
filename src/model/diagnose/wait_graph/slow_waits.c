#include "model/diagnose/wait_graph/slow_waits.h"

#include "base/os/clock.h"
#include "model/diagnose/subject_figures.h"
#include "model/diagnose/wait_graph/wait_links.h"
#include "model/storage/snapshot_storage.h"

#define MOST_LONG_SHARE 0.3 /* of the time: more is no stall, but the thread's usual state */
#define WAITS_PER_STALL 20
#define BUSY_PERCENT 50

/* The stacks at which a thread waits for a server, or for room to write. */
static struct map requests_of(const struct snapshot *snapshot)
{
    struct map requests = {0};
    struct wait_links links = wait_links_of(snapshot, WINDOW_TOTAL);
    vec_each (link, &links.all)
        if (link->kind == LINK_REPLY || link->kind == LINK_OUTPUT || link->kind == LINK_LOCK)
            map_put(&requests, link->stack, 1);
    wait_links_free(&links);
    return requests;
}

/* For a wait with no short ones at its place to compare it with. Unless it is for a lock or a disk,
 * its thread must otherwise be hard at work, as a timer is not. */
static bool breaks_habit(const struct snapshot *snapshot, const struct slow_wait *wait)
{
    const ptrdiff_t thread = snapshot_find_thread(snapshot, wait->thread);
    if (thread < 0 || wait->thread_long_ns > MOST_LONG_SHARE * snapshot->elapsed_s * NS_PER_S)
        return false;
    if (wait->reason == REASON_FUTEX || wait->reason == REASON_FILE_LOCK ||
        wait->reason == REASON_DISK)
        return true;
    return wait->reason == REASON_SLEEP &&
           (wait->thread_waits >= WAITS_PER_STALL * wait->thread_long_waits ||
            evidence_activity(snapshot, WINDOW_TOTAL, &snapshot->threads[thread]) >= BUSY_PERCENT);
}

static bool holds_up(const struct snapshot *snapshot, const struct slow_wait *wait,
                     const struct map *requests)
{
    if (isnan(wait->usual_ns) && !breaks_habit(snapshot, wait))
        return false;
    const enum wait_nature nature = wait_site_of(snapshot, wait->stack).nature;
    return nature != NATURE_HOUSEKEEPING &&
           (wait->reason == REASON_SLEEP || wait->reason == REASON_DISK ||
            wait->reason == REASON_FILE_LOCK || wait->reason == REASON_KERNEL_LOCK ||
            nature == NATURE_LOCK || (nature != NATURE_WORK && map_get(requests, wait->stack)));
}

struct slow_waits slow_waits_of(const struct snapshot *snapshot)
{
    const struct snapshot_storage *storage = storage_of(snapshot);
    struct slow_waits stalls = {0};
    struct map requests = storage->slow_wait_count ? requests_of(snapshot) : (struct map){0};
    for (size_t i = 0; i < storage->slow_wait_count; i++)
        if (holds_up(snapshot, &storage->slow_waits[i], &requests))
            vec_push(&stalls.all, storage->slow_waits[i]);
    map_free(&requests);
    return stalls;
}
