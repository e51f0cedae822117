#include "symbols/process/address_space.h"

#include <string.h>

#include "symbols/address_search.h"

enum {
    MAX_REGIONS = 1 << 17 /* twice the kernel's default limit; unmappings are not reported */
};

struct address_space {
    size_t references;
    VEC(struct region) regions;
};

static void region_retain(const struct region *region)
{
    if (region->file)
        region->file->references++;
}

static void region_release(const struct region *region)
{
    if (region->file)
        region->file->references--;
}

struct address_space *address_space_share(struct address_space *space)
{
    if (space)
        space->references++;
    return space;
}

void address_space_release(struct address_space *space)
{
    if (!space || --space->references)
        return;
    vec_each (region, &space->regions)
        region_release(region);
    vec_free(&space->regions);
    free(space);
}

static struct address_space *make_private(struct address_space *shared)
{
    if (shared && shared->references == 1)
        return shared;
    struct address_space *space = xcalloc(1, sizeof(*space));
    space->references = 1;
    if (shared) {
        vec_each (region, &shared->regions) {
            region_retain(region);
            vec_push(&space->regions, *region);
        }
        shared->references--;
    }
    return space;
}

/* Data regions pile up in a process that keeps mapping at new addresses. Code is kept, anonymous
 * code only up to half the limit, and a quarter of the table is left free so that this is rare. */
static void drop_data_regions(struct address_space *space)
{
    size_t kept = 0;
    vec_each (region, &space->regions)
        if (region->executable && (region->file || kept < MAX_REGIONS / 2) &&
            kept < MAX_REGIONS * 3 / 4)
            space->regions.items[kept++] = *region;
        else
            region_release(region);
    space->regions.count = kept;
}

void address_space_insert(struct address_space **shared, struct region region)
{
    struct address_space *space = *shared = make_private(*shared);
    if (space->regions.count >= MAX_REGIONS)
        drop_data_regions(space);
    vec_reserve(&space->regions, space->regions.count + 2);
    struct region *regions = space->regions.items;
    size_t first = vec_count_up_to(&space->regions, region.start);
    first -= first > 0 && regions[first - 1].end > region.start;
    const size_t after = vec_count_up_to(&space->regions, region.end - 1);

    struct region pieces[3];
    size_t count = 0;
    if (first < after && regions[first].start < region.start) {
        pieces[count] = regions[first];
        pieces[count].end = region.start;
        region_retain(&pieces[count++]);
    }
    pieces[count++] = region;
    if (first < after && regions[after - 1].end > region.end) {
        pieces[count] = regions[after - 1];
        pieces[count].offset += region.end - pieces[count].start;
        pieces[count].start = region.end;
        region_retain(&pieces[count++]);
    }
    for (size_t i = first; i < after; i++)
        region_release(&regions[i]);
    memmove(regions + first + count, regions + after,
            (space->regions.count - after) * sizeof(region));
    memcpy(regions + first, pieces, count * sizeof(region));
    space->regions.count += count - (after - first);
}

struct region *address_space_near(const struct address_space *space, uint64_t address, int steps)
{
    if (!space)
        return NULL;
    const size_t at = vec_count_up_to(&space->regions, address) - 1 + (size_t)steps;
    return at < space->regions.count ? &space->regions.items[at] : NULL;
}

struct region *address_space_find(const struct address_space *space, uint64_t address)
{
    struct region *region = address_space_near(space, address, 0);
    return region && address < region->end ? region : NULL;
}
