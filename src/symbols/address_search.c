#include "symbols/address_search.h"

#include <stdlib.h>

enum {
    BUCKETS = 256,
    SMALL_COUNT = 16,
};

/* Items begin with a uint64_t, so their size is a whole number of words. */
static void swap_items(char *a, char *b, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        const uint64_t word = address_of_item(a + at);
        memcpy(a + at, b + at, sizeof(word));
        memcpy(b + at, &word, sizeof(word));
    }
}

static void insertion_sort(char *items, size_t count, size_t size,
                           int (*compare)(const void *, const void *))
{
    for (size_t i = 1; i < count; i++)
        for (char *at = items + i * size; at > items && compare(at - size, at) > 0; at -= size)
            swap_items(at - size, at, size);
}

/* A radix sort in place. Each level narrows the range of addresses 128-fold or more. */
void address_sort(void *items, size_t count, size_t item_size,
                  int (*compare)(const void *, const void *))
{
    char *bytes = items;
    if (count <= SMALL_COUNT) {
        insertion_sort(bytes, count, item_size, compare);
        return;
    }
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t start = address_of_item(bytes + i * item_size);
        low = start < low ? start : low;
        high = start > high ? start : high;
    }
    if (low == high) {
        qsort(items, count, item_size, compare);
        return;
    }
    unsigned shift = 0;
    while ((high - low) >> shift >= BUCKETS)
        shift++;
    size_t ends[BUCKETS] = {0};
    size_t next[BUCKETS] = {0};
    for (size_t i = 0; i < count; i++)
        ends[(address_of_item(bytes + i * item_size) - low) >> shift]++;
    for (size_t bucket = 1; bucket < BUCKETS; bucket++) {
        next[bucket] = ends[bucket - 1];
        ends[bucket] += ends[bucket - 1];
    }
    for (size_t bucket = 0, first = 0; bucket < BUCKETS; first = ends[bucket++]) {
        while (next[bucket] < ends[bucket]) {
            char *item = bytes + next[bucket] * item_size;
            char *home = bytes + next[(address_of_item(item) - low) >> shift]++ * item_size;
            if (home != item)
                swap_items(item, home, item_size);
        }
        address_sort(bytes + first * item_size, ends[bucket] - first, item_size, compare);
    }
}
