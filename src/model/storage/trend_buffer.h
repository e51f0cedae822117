/* The latest TREND_LENGTH items of a sequence. Items never change once they are pushed, so a
 * snapshot keeps a view of them by retaining `block`. A zeroed one is empty. */
#pragma once

#include <stddef.h>

struct trend_buffer {
    char *block;
    size_t used;
};

void trend_buffer_push(struct trend_buffer *buffer, const void *item, size_t item_size);
const void *trend_buffer_view(const struct trend_buffer *buffer, size_t item_size, size_t *count);
void trend_buffer_free(struct trend_buffer *buffer);
