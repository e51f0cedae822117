#include "model/storage/refcount.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "model/snapshot.h"

enum {
    SERIES_CAPACITY = 2 * TREND_LENGTH
};

struct header {
    alignas(max_align_t) atomic_size_t references;
    void (*finish)(void *object);
};

static struct header *header_of(const void *object)
{
    return (struct header *)object - 1;
}

void *shared_create(size_t size, void (*finish)(void *object))
{
    struct header *header = xcalloc(1, sizeof(*header) + size);
    atomic_init(&header->references, 1);
    header->finish = finish;
    return header + 1;
}

void shared_retain(const void *object)
{
    if (object)
        atomic_fetch_add_explicit(&header_of(object)->references, 1, memory_order_relaxed);
}

void shared_release(const void *object)
{
    if (!object)
        return;
    struct header *header = header_of(object);
    if (atomic_fetch_sub_explicit(&header->references, 1, memory_order_acq_rel) != 1)
        return;
    if (header->finish)
        header->finish(header + 1);
    free(header);
}

void series_push(struct series *series, const void *item, size_t item_size)
{
    if (!series->block || series->used == SERIES_CAPACITY) {
        size_t count = 0;
        const void *kept = series_view(series, item_size, &count);
        char *block = shared_create(SERIES_CAPACITY * item_size, NULL);
        if (kept)
            memcpy(block, kept, count * item_size);
        shared_release(series->block);
        *series = (struct series){block, count};
    }
    memcpy(series->block + series->used++ * item_size, item, item_size);
}

const void *series_view(const struct series *series, size_t item_size, size_t *count)
{
    *count = series->used < TREND_LENGTH ? series->used : TREND_LENGTH;
    return series->block ? series->block + (series->used - *count) * item_size : NULL;
}

void series_free(struct series *series)
{
    shared_release(series->block);
    *series = (struct series){0};
}
