/*
 * short_threads [THREADS=2000] [PAGES=50]: threads that run one after another, each touching fresh
 * pages in touch_pages(). That makes THREADS * PAGES faults, and a few dozen more to start up.
 */
#include "../workload.h"

#include <sys/mman.h>

static NOINLINE void *touch_pages(void *pages)
{
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const size_t bytes = *(size_t *)pages * page_bytes;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < bytes; offset += page_bytes)
        ((volatile char *)memory)[offset] = 1;
    munmap(memory, bytes);
    return NULL;
}

int main(int argc, char **argv)
{
    size_t pages = (size_t)argument(argc, argv, 2, 50);
    gate_before_work();
    for (long left = argument(argc, argv, 1, 2000); left > 0; left--)
        pthread_join(start_thread(touch_pages, &pages), NULL);
    gate_after_work();
    return 0;
}
