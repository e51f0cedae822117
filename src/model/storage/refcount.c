#include "model/storage/refcount.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

struct refcount_header {
    alignas(max_align_t) atomic_size_t references;
    void (*finish)(void *object);
};

static struct refcount_header *header_of(const void *object)
{
    return (struct refcount_header *)object - 1;
}

void *refcount_create(size_t size, void (*finish)(void *object))
{
    struct refcount_header *header = xcalloc(1, sizeof(*header) + size);
    atomic_init(&header->references, 1);
    header->finish = finish;
    return header + 1;
}

void refcount_retain(const void *object)
{
    if (object)
        atomic_fetch_add_explicit(&header_of(object)->references, 1, memory_order_relaxed);
}

void refcount_release(const void *object)
{
    if (!object)
        return;
    struct refcount_header *header = header_of(object);
    if (atomic_fetch_sub_explicit(&header->references, 1, memory_order_acq_rel) != 1)
        return;
    if (header->finish)
        header->finish(header + 1);
    free(header);
}
