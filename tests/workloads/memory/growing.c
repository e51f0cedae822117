/*
 * usage: growing WAY [MILLISECONDS]
 * Uses memory in one of several ways. Those that grow catch up with the clock after each nap, so
 * their rate holds on a busy machine.
 */
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "../workload.h"

enum {
    STEP_BYTES = 100 * 1000,
    FAST = 200, /* steps a second */
    SLOW = 5,
    TOOTH_STEPS = 130,
    SCRATCH_BYTES = 800 * 1000,
    MMAP_THRESHOLD = 128 << 10,
    HUGE_BYTES = 2 << 20,
    NAP_US = 10 * 1000,
};

static char *volatile kept;
static volatile long steps;

static char *map(size_t size, int flags)
{
    char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    return memory;
}

static NOINLINE void keep_blocks(void)
{
    for (int i = 0; i < 100; i++)
        kept = memset(malloc(STEP_BYTES / 100), 1, STEP_BYTES / 100);
}

static NOINLINE void use_scratch(void)
{
    kept = memset(malloc(SCRATCH_BYTES), 1, SCRATCH_BYTES);
    free(kept);
    kept = NULL;
}

/* The buffer moves whenever its size doubles. */
static NOINLINE void extend_buffer(void)
{
    static char *buffer;
    static size_t size;
    const size_t used = (size_t)steps * STEP_BYTES;
    if (used + STEP_BYTES > size) {
        const size_t larger = size ? 2 * size : HUGE_BYTES;
        char *place = map(larger, 0);
        buffer = size ? mremap(buffer, size, larger, MREMAP_MAYMOVE | MREMAP_FIXED, place) : place;
        require(buffer != MAP_FAILED, "mremap");
        size = larger;
    }
    require(buffer != NULL, "a buffer");
    kept = memset(buffer + used, 1, STEP_BYTES);
}

static NOINLINE void fill_huge_pages(void)
{
    static char *region;
    if (!region) {
        region = map((size_t)1 << 30, MAP_NORESERVE);
        madvise(region, (size_t)1 << 30, MADV_HUGEPAGE);
    }
    kept = memset(region + steps * STEP_BYTES, 1, STEP_BYTES);
}

static NOINLINE void keep_mapping(void)
{
    kept = memset(map(STEP_BYTES, 0), 1, STEP_BYTES);
}

static NOINLINE void unmap_most(void)
{
    kept = memset(map(STEP_BYTES, 0), 1, STEP_BYTES);
    if (steps % 4)
        munmap(kept, STEP_BYTES);
}

static NOINLINE void populate(void)
{
    kept = map(STEP_BYTES, MAP_POPULATE);
}

static NOINLINE void fill_and_free(void)
{
    static char *tooth[TOOTH_STEPS];
    const long at = steps % TOOTH_STEPS;
    for (long i = 0; steps && !at && i < TOOTH_STEPS; i++)
        munmap(tooth[i], STEP_BYTES);
    tooth[at] = memset(map(STEP_BYTES, 0), 1, STEP_BYTES);
}

static NOINLINE void fill_once(void)
{
    if (steps < FAST / 2)
        kept = memset(map(STEP_BYTES, 0), 1, STEP_BYTES);
}

static const struct way {
    const char *name;
    void (*step)(void);
    long steps_per_s;
    bool busy;
} ways[] = {
    {"leak", keep_blocks, FAST, false},     {"slow", keep_blocks, SLOW, false},
    {"mremap", extend_buffer, FAST, false}, {"huge", fill_huge_pages, FAST, false},
    {"populate", populate, FAST, false},    {"sawtooth", fill_and_free, FAST, false},
    {"mmap", keep_mapping, FAST, false},    {"some", unmap_most, FAST, false},
    {"once", fill_once, FAST, false},       {"busy", keep_blocks, FAST, true},
};

static NOINLINE void compute(void)
{
    spin(100 * 1000);
}

int main(int argc, char **argv)
{
    const struct way *way = NULL;
    for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++)
        way = strcmp(ways[i].name, argv[1]) == 0 ? &ways[i] : way;
    require(way != NULL, "no such way");
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
    const int64_t start = read_clock_ns(CLOCK_MONOTONIC);
    const int64_t length = argument(argc, argv, 2, 3000) * NS_PER_MS;
    for (int64_t ns = 0; ns < length; ns = read_clock_ns(CLOCK_MONOTONIC) - start) {
        for (; steps < ns * way->steps_per_s / NS_PER_S; steps++)
            way->step();
        if (way->busy) {
            compute();
        } else {
            use_scratch();
            usleep(NAP_US);
        }
    }
    return 0;
}
