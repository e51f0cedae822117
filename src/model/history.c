#include "model/history.h"

#include <string.h>

#include "base/vec.h"

#define ALWAYS_KEPT 2

struct history {
    VEC(const struct snapshot *) snapshots; /* oldest first */
    size_t bytes;
    size_t max_bytes;
};

struct history *history_create(size_t max_bytes)
{
    struct history *history = xcalloc(1, sizeof(*history));
    history->max_bytes = max_bytes;
    return history;
}

void history_destroy(struct history *history)
{
    if (!history)
        return;
    vec_each (snapshot, &history->snapshots)
        snapshot_release(*snapshot);
    vec_free(&history->snapshots);
    free(history);
}

static void drop(struct history *history, size_t index)
{
    const struct snapshot **slot = &history->snapshots.items[index];
    history->bytes -= snapshot_size(*slot);
    snapshot_release(*slot);
    history->snapshots.count--;
    memmove(slot, slot + 1,
            (history->snapshots.count - index) * vec_item_size(&history->snapshots));
}

void history_add(struct history *history, const struct snapshot *snapshot)
{
    snapshot_retain(snapshot);
    const struct snapshot *newest = history_at(history, 0);
    if (newest && newest->sequence == snapshot->sequence)
        drop(history, history->snapshots.count - 1);
    vec_push(&history->snapshots, snapshot);
    history->bytes += snapshot_size(snapshot);
    while (history->bytes > history->max_bytes && history->snapshots.count > ALWAYS_KEPT)
        drop(history, 0);
}

size_t history_count(const struct history *history)
{
    return history->snapshots.count;
}

const struct snapshot *history_at(const struct history *history, size_t age)
{
    const size_t count = history->snapshots.count;
    return age < count ? history->snapshots.items[count - 1 - age] : NULL;
}

const struct snapshot *history_step(const struct history *history, const struct snapshot *from,
                                    int steps)
{
    const ptrdiff_t count = (ptrdiff_t)history->snapshots.count;
    ptrdiff_t at = count - 1;
    while (at >= 0 && history->snapshots.items[at]->sequence > from->sequence)
        at--;
    at += steps;
    return count ? history->snapshots.items[at < 0 ? 0 : at < count ? at : count - 1] : NULL;
}
