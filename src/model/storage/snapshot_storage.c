#include "model/storage/snapshot_storage.h"

static void finish(void *object)
{
    struct snapshot_storage *storage = object;
    vec_each (memory, &storage->owned)
        free(*memory);
    vec_free(&storage->owned);
    vec_each (held, &storage->held)
        refcount_release(*held);
    vec_free(&storage->held);
    map_free(&storage->cost_stddevs);
}

struct snapshot_storage *storage_create(void)
{
    struct snapshot_storage *storage = refcount_create(sizeof(*storage), finish);
    storage->size = sizeof(*storage);
    return storage;
}

void *storage_allocate(struct snapshot_storage *storage, size_t count, size_t size)
{
    void *memory = xcalloc(count, size);
    vec_push(&storage->owned, memory);
    storage->size += count * size + 3 * sizeof(memory); /* with its slot and malloc's header */
    return memory;
}

void *storage_copy(struct snapshot_storage *storage, const void *items, size_t count, size_t size)
{
    void *copy = storage_allocate(storage, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

const char *storage_text(struct snapshot_storage *storage, const char *text)
{
    return storage_copy(storage, text, strlen(text) + 1, 1);
}

void storage_hold(struct snapshot_storage *storage, const void *object)
{
    refcount_retain(object);
    vec_push(&storage->held, object);
    storage->size += 2 * sizeof(object);
}

struct trend storage_trend(struct snapshot_storage *storage, const struct trend_buffer *buffer)
{
    struct trend trend;
    trend.values = trend_buffer_view(buffer, sizeof(float), &trend.count);
    storage_hold(storage, buffer->block);
    return trend;
}

void storage_settle_unattributed(struct snapshot_storage *storage)
{
    struct snapshot *snapshot = &storage->snapshot;
    for (size_t span = 0; span < SPAN_COUNT; span++) {
        double *rest = storage_allocate(storage, snapshot->event_count, sizeof(*rest));
        for (size_t t = 0; t < snapshot->thread_count; t++)
            for (size_t i = 0; i < snapshot->event_count; i++)
                add_measured(&rest[i], snapshot->threads[t].counts[span][i]);
        for (size_t i = 0; i < snapshot->event_count; i++) {
            const double total = snapshot->events[i].figures[span].count;
            rest[i] = total < rest[i] ? 0 : total - rest[i];
        }
        snapshot->unattributed[span] = rest;
    }
}

void storage_set_samples(struct snapshot_storage *storage, const struct dictionary *dictionary,
                         const struct bucket_block *buckets)
{
    storage_hold(storage, dictionary);
    storage_hold(storage, buckets);
    storage->dictionary = dictionary;
    storage->function_count = dictionary_size(dictionary, DICTIONARY_FUNCTIONS);
    storage->buckets = buckets;
}
