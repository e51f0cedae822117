/* The names that a JIT compiler gives its code: lines of "START SIZE name", in hexadecimal. Where
 * entries overlap, the latest wins. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    JIT_MAP_MAX_LINE = 4096,
    JIT_MAP_MAX_ENTRIES = 1 << 20,
    JIT_MAP_MAX_NAME_BYTES = 64 << 20,
};

struct jit_symbol {
    uint64_t start;
    uint64_t size;
    const char *name; /* valid until the next addition */
};

struct jit_map;

struct jit_map *jit_map_create(void);
void jit_map_free(struct jit_map *map);

/* Takes in the complete lines and returns how many bytes those were. */
size_t jit_map_add(struct jit_map *map, const char *text, size_t size);
bool jit_map_find(const struct jit_map *map, uint64_t address, struct jit_symbol *out);
