#include "model/diagnose/wait_graph/slow_waits.h"

#include "model/diagnose/wait_graph/wait_links.h"
#include "model/storage/snapshot_storage.h"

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

static bool holds_up(const struct snapshot *snapshot, const struct slow_wait *wait,
                     const struct map *requests)
{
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
