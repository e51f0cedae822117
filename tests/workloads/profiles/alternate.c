/*
 * alternate [ROUNDS=4000]: functions that take turns every few dozen microseconds. In each round
 * touch_many() causes 24 page faults, compute() none, touch_few() 8, and compute() none again.
 * Prints "elapsed_ns N".
 */
#include <sys/mman.h>

#include "../workload.h"

enum {
    MANY = 24,
    FEW = 8,
    SPIN_ROUNDS = 20000,
};

ALWAYS_INLINE void touch(volatile char *memory, long pages, long page_size)
{
    for (long page = 0; page < pages; page++)
        memory[page * page_size] = 1;
}

static NOINLINE void touch_many(char *memory, long page_size)
{
    touch(memory, MANY, page_size);
}

static NOINLINE void touch_few(char *memory, long page_size)
{
    touch(memory, FEW, page_size);
}

static NOINLINE void compute(void)
{
    spin(SPIN_ROUNDS);
}

int main(int argc, char **argv)
{
    const long rounds = argument(argc, argv, 1, 4000);
    const volatile long page_size = sysconf(_SC_PAGESIZE);
    const size_t size = (size_t)((MANY + FEW) * page_size);
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    const int64_t start = read_clock_ns(CLOCK_MONOTONIC);
    for (long round = 0; round < rounds; round++) {
        touch_many(memory, page_size);
        compute();
        touch_few(memory + MANY * page_size, page_size);
        compute();
        madvise(memory, size, MADV_DONTNEED);
    }
    print_elapsed(start);
    return 0;
}
