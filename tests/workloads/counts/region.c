/*
 * region [PAGES=1000] [INSTRUCTIONS=0]: three times over, touches PAGES fresh pages and runs that
 * many instructions; only the second time is bracketed with perftop.h. Prints "acknowledged N",
 * which is 2 under perftop --start-paused and otherwise 0. It is also valid C++.
 */
#include <sys/mman.h>

#include "../../../contrib/perftop.h"
#include "../workload.h"

#ifndef PAGES_OUTSIDE
#define PAGES_OUTSIDE 0 /* more to touch the first time */
#endif

static NOINLINE void work(long pages, long instructions)
{
    const long page_size = sysconf(_SC_PAGESIZE);
    const size_t size = (size_t)((pages + 1) * page_size);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (long i = 0; i < pages; i++)
        ((volatile char *)memory)[i * page_size] = 1;

    long rounds = instructions / 2;
    if (rounds == 0)
        return;
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#endif
}

int main(int argc, char **argv)
{
    const long pages = argument(argc, argv, 1, 1000);
    const long instructions = argument(argc, argv, 2, 0);
    work(pages + PAGES_OUTSIDE, instructions);
    int acknowledged = perftop_start();
    work(pages, instructions);
    acknowledged += perftop_stop();
    work(pages, instructions);
    printf("acknowledged %d\n", acknowledged);
    return 0;
}
