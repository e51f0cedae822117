/* A hash table from 64-bit keys to numbers or pointers. A zeroed one is empty. Zero (NULL) means
 * "absent", so it cannot be stored. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_slot {
    uint64_t key;
    union {
        uint64_t number;
        void *pointer;
    };
};

struct map {
    struct map_slot *slots;
    size_t count;
    size_t capacity;
};

uint64_t map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, uint64_t number);
void *map_get_pointer(const struct map *map, uint64_t key);
void map_put_pointer(struct map *map, uint64_t key, void *pointer);
void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

/* Declares `slot`, each entry in turn. The map must not change meanwhile. */
#define map_each(slot, map)                                                                        \
    for (const struct map_slot *slot = map_next(map, NULL); slot; slot = map_next(map, slot))

const struct map_slot *map_next(const struct map *map, const struct map_slot *previous);

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return high * (UINT64_C(1) << 32) + low;
}

/* The same in every run, so that nothing derived from a table's order varies. */
static inline uint64_t hash_number(uint64_t number)
{
    number = (number ^ number >> 32) * 0x9e3779b97f4a7c15U;
    number = (number ^ number >> 29) * 0xbf58476d1ce4e5b9U;
    return number ^ number >> 32;
}
uint64_t hash_bytes(const void *bytes, size_t size);
