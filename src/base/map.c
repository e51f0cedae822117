#include "base/map.h"

#include <stdlib.h>

#include "base/alloc.h"

uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return hash_number(hash);
}

/* The key's slot, or the empty one where it belongs. */
static inline struct map_slot *find_slot(const struct map *map, uint64_t key)
{
    const size_t mask = map->capacity - 1;
    size_t at = hash_number(key) & mask;
    while (map->slots[at].number && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

static void grow(struct map *map)
{
    struct map larger = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 8};
    larger.slots = xcalloc(larger.capacity, sizeof(*larger.slots));
    map_each (slot, map)
        *find_slot(&larger, slot->key) = *slot;
    free(map->slots);
    *map = larger;
}

static struct map_slot *claim_slot(struct map *map, uint64_t key)
{
    if ((map->count + 1) * 4 > map->capacity * 3)
        grow(map);
    struct map_slot *slot = find_slot(map, key);
    map->count += !slot->number;
    *slot = (struct map_slot){.key = key};
    return slot;
}

uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->count ? find_slot(map, key)->number : 0;
}

void *map_get_pointer(const struct map *map, uint64_t key)
{
    return map->count ? find_slot(map, key)->pointer : NULL;
}

void map_put(struct map *map, uint64_t key, uint64_t number)
{
    if (number)
        claim_slot(map, key)->number = number;
    else
        map_remove(map, key);
}

void map_put_pointer(struct map *map, uint64_t key, void *pointer)
{
    if (pointer)
        claim_slot(map, key)->pointer = pointer;
    else
        map_remove(map, key);
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        return;
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(find_slot(map, key) - map->slots);
    /* Later entries of the run move up, so that no tombstones pile up under churn. */
    for (size_t at = (hole + 1) & mask; map->slots[at].number; at = (at + 1) & mask) {
        const size_t home = hash_number(map->slots[at].key) & mask;
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole] = (struct map_slot){0};
    map->count--;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

const struct map_slot *map_next(const struct map *map, const struct map_slot *previous)
{
    for (size_t at = previous ? (size_t)(previous - map->slots) + 1 : 0; at < map->capacity; at++)
        if (map->slots[at].number)
            return &map->slots[at];
    return NULL;
}
