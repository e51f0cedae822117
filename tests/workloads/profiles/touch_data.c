/*
 * touch_data: faults 3000 pages of the global `large` in fill_large(), 1000 of `small` in
 * fill_small(), 500 of the heap, and 40 of the stack of a thread named "deep".
 */
#include <malloc.h>

#include "../workload.h"

enum {
    PAGE = 4096,
    LARGE = 3000,
    SMALL = 1000,
    HEAP = 500,
    STACK = 40
};

char large[(size_t)LARGE * PAGE] __attribute__((aligned(PAGE)));
char small[(size_t)SMALL * PAGE] __attribute__((aligned(PAGE)));

ALWAYS_INLINE void touch(volatile char *memory, size_t pages)
{
    for (size_t page = pages; page-- > 0;)
        memory[page * PAGE] = 1;
}

static NOINLINE void fill_large(void)
{
    touch(large, LARGE);
}

static NOINLINE void fill_small(void)
{
    touch(small, SMALL);
}

static NOINLINE void fill_stack(void)
{
    char frame[(size_t)STACK * PAGE];
    touch(frame, STACK);
}

static void *go_deep(void *unused)
{
    name_thread("deep");
    fill_stack();
    return unused;
}

int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    mallopt(M_MMAP_MAX, 0);
    gate_before_work();
    fill_large();
    fill_small();
    char *heap = malloc((size_t)HEAP * PAGE);
    require(heap != NULL, "malloc");
    touch(heap, HEAP);
    free(heap);
    pthread_join(start_thread(go_deep, NULL), NULL);
    gate_after_work();
    return 0;
}
