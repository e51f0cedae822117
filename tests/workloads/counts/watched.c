/* watched [WRITES=1000]: write_watched() stores that many times to 8 bytes at 0x20000000. */
#include <sys/mman.h>

#include "../workload.h"

static NOINLINE void write_watched(volatile uint64_t *place, long writes)
{
    for (long i = 0; i < writes; i++)
        *place = (uint64_t)i;
}

int main(int argc, char **argv)
{
    void *place = mmap((void *)0x20000000, sizeof(uint64_t), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    require(place != MAP_FAILED, "mmap");
    write_watched(place, argument(argc, argv, 1, 1000));
    return 0;
}
