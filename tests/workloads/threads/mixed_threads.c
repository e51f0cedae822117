/*
 * mixed_threads: the threads "worker-1" to "worker-3" exist before the first gate and outlast the
 * second. In between, worker N faults 1000 N pages, spins for 50 N ms and sleeps 20 N times, and
 * the main thread starts 200 threads, one after another, that fault 50 pages each.
 */
#include <sys/mman.h>

#include "../workload.h"

enum {
    WORKERS = 3,
    SHORT_THREADS = 200,
};

static pthread_barrier_t all_threads;

static void touch_pages(size_t pages)
{
    const size_t page_bytes = (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, pages * page_bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    for (size_t i = 0; i < pages; i++)
        memory[i * page_bytes] = 1;
}

static void *work(void *number)
{
    const int n = *(const int *)number;
    char name[16];
    snprintf(name, sizeof name, "worker-%d", n);
    name_thread(name);
    pthread_barrier_wait(&all_threads);
    touch_pages(1000 * (size_t)n);
    spin_for_ms(50L * n);
    for (int i = 0; i < 20 * n; i++)
        usleep(100);
    pthread_barrier_wait(&all_threads);
    pause();
    return NULL;
}

static void *work_briefly(void *unused)
{
    touch_pages(50);
    return unused;
}

int main(void)
{
    static int numbers[WORKERS] = {1, 2, 3};
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    pthread_barrier_init(&all_threads, NULL, WORKERS + 1);
    for (int i = 0; i < WORKERS; i++)
        start_thread(work, &numbers[i]);
    gate_before_work();
    pthread_barrier_wait(&all_threads);
    for (int i = 0; i < SHORT_THREADS; i++)
        pthread_join(start_thread(work_briefly, NULL), NULL);
    pthread_barrier_wait(&all_threads);
    gate_after_work();
    return 0;
}
