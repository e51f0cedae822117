/* /proc/PID/maps: every line that is accepted is a range, and is found where it was put. */
#include "symbols/process/address_space.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *maps = xstrndup((const char *)data, size);
    struct address_space *space = NULL;
    struct buffer path = {0};
    struct mapping mapping;
    for (const char *text = maps; maps_next(&text, &mapping, &path);) {
        const uint64_t end = mapping.start + mapping.size;
        address_space_insert(&space, (struct region){.start = mapping.start,
                                                     .end = end,
                                                     .kind = mapping_kind_of(mapping.path)});
        const struct region *found = address_space_find(space, end - 1);
        if (end <= mapping.start || !found || found->start != mapping.start)
            abort();
    }
    address_space_release(space);
    buffer_free(&path);
    free(maps);
    return 0;
}
