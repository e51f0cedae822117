/* Reference-counted memory, which the model shares with its snapshots. Private to the model. */
#pragma once

#include <stddef.h>

#include "base/alloc.h"

/* Zeroed, with one reference. `finish`, unless NULL, runs before the memory is freed. */
NEVER_NULL void *shared_create(size_t size, void (*finish)(void *object));
void shared_retain(const void *object);  /* NULL is fine */
void shared_release(const void *object); /* NULL is fine */

/* The latest TREND_LENGTH items of a sequence. Items never change once they are pushed, so a
 * snapshot keeps a view of them by retaining `block`. A zeroed one is empty. */
struct series {
    char *block;
    size_t used;
};

void series_push(struct series *series, const void *item, size_t item_size);
const void *series_view(const struct series *series, size_t item_size, size_t *count);
void series_free(struct series *series);
