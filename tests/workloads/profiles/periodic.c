/*
 * periodic [ROUNDS=3000] [FAULTS=0]: first_half() and second_half() take equal turns. Without
 * FAULTS, a round lasts exactly 1 ms of the thread's CPU time. With it, they take 50 and 51 page
 * faults in each round.
 */
#include "../workload.h"

#include <sys/mman.h>

enum {
    FIRST_PAGES = 50,
    PAGES = 101,
};

ALWAYS_INLINE void take_turn(volatile char *pages, int count, int64_t until_ns)
{
    for (int i = 0; pages && i < count; i++)
        pages[(long)i * getpagesize()] = 1;
    while (!pages && read_clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
        spin(8000);
}

static NOINLINE void first_half(char *pages, int64_t until_ns)
{
    take_turn(pages, FIRST_PAGES, until_ns);
}

static NOINLINE void second_half(char *pages, int64_t until_ns)
{
    take_turn(pages ? pages + (long)FIRST_PAGES * getpagesize() : NULL, PAGES - FIRST_PAGES,
              until_ns);
}

int main(int argc, char **argv)
{
    const size_t size = PAGES * (size_t)getpagesize();
    char *pages = NULL;
    if (argument(argc, argv, 2, 0))
        pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED, "mmap");
    int64_t round_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (long left = argument(argc, argv, 1, 3000); left > 0; left--, round_ns += NS_PER_MS) {
        first_half(pages, round_ns + NS_PER_MS / 2);
        second_half(pages, round_ns + NS_PER_MS);
        if (pages)
            madvise(pages, size, MADV_DONTNEED);
    }
    return 0;
}
