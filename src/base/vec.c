#include "base/vec.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    const size_t grown = *capacity + *capacity / 2 + 4;
    *capacity = wanted > grown ? wanted : grown;
    return xreallocarray(items, *capacity, item_size);
}
