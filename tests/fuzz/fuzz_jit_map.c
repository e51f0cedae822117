/* JIT maps: the names are the same whether the text comes at once or in two parts. */
#include <stdlib.h>
#include <string.h>

#include "symbols/runtimes/jit_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    struct jit_map *whole = jit_map_create();
    struct jit_map *parts = jit_map_create();
    jit_map_add(whole, text, size);
    const size_t used = jit_map_add(parts, text, size / 2);
    jit_map_add(parts, text + used, size - used);
    for (uint64_t address = 0; address <= UINT8_MAX; address++) {
        struct jit_symbol a;
        struct jit_symbol b;
        const bool found = jit_map_find(whole, address, &a);
        if (found != jit_map_find(parts, address, &b) ||
            (found && (address - a.start >= a.size || strcmp(a.name, b.name) != 0)))
            abort();
    }
    jit_map_free(whole);
    jit_map_free(parts);
    return 0;
}
