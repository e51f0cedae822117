#include "model/storage/trend_buffer.h"

#include <string.h>

#include "model/snapshot.h"
#include "model/storage/refcount.h"

#define CAPACITY (2 * (size_t)TREND_LENGTH)

void trend_buffer_push(struct trend_buffer *buffer, const void *item, size_t item_size)
{
    if (!buffer->block || buffer->used == CAPACITY) {
        size_t count = 0;
        const void *kept = trend_buffer_view(buffer, item_size, &count);
        char *block = refcount_create(CAPACITY * item_size, NULL);
        if (kept)
            memcpy(block, kept, count * item_size);
        refcount_release(buffer->block);
        *buffer = (struct trend_buffer){block, count};
    }
    memcpy(buffer->block + buffer->used++ * item_size, item, item_size);
}

const void *trend_buffer_view(const struct trend_buffer *buffer, size_t item_size, size_t *count)
{
    *count = buffer->used < TREND_LENGTH ? buffer->used : TREND_LENGTH;
    return buffer->block ? buffer->block + (buffer->used - *count) * item_size : NULL;
}

void trend_buffer_free(struct trend_buffer *buffer)
{
    refcount_release(buffer->block);
    *buffer = (struct trend_buffer){0};
}
