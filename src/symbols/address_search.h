/* Sorting and binary search for vectors whose items begin with a uint64_t address. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/vec.h"

/* How many items start at or before `address`. */
#define vec_count_up_to(vec, address)                                                              \
    address_count_up_to((vec)->items, (vec)->count, vec_item_size(vec), address)

static inline uint64_t address_of_item(const void *item)
{
    uint64_t start;
    memcpy(&start, item, sizeof(start));
    return start;
}

static inline size_t address_count_up_to(const void *items, size_t count, size_t item_size,
                                         uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        if (address_of_item((const char *)items + middle * item_size) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Like vec_sort, for a `compare` that orders by address first. On a large program's symbols it is
 * several times as fast, and needs no second copy of them. */
#define vec_sort_by_start(vec, compare)                                                            \
    address_sort((vec)->items, (vec)->count, vec_item_size(vec), compare)

void address_sort(void *items, size_t count, size_t item_size,
                  int (*compare)(const void *, const void *));

/* Orders items by address, for vec_sort or vec_sort_by_start. */
static inline int address_compare(const void *a, const void *b)
{
    return COMPARE(address_of_item(a), address_of_item(b));
}
