/*
 * lifecycle MODE [ARGUMENT...]
 *   orphan MS       the main thread exits, and a thread "heir" spends MS in heir_work()
 *   exec COMMAND... after the gate, a thread other than the main one execs the command
 *   pool COUNT      prints "started", then starts threads without a pause. After the gate, each of
 *                   them faults 100 pages
 *   wake IDLE MS    starts IDLE threads. After the gate, the last of them, "waker", spends MS in
 *                   waker_work()
 */
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>

#include "../workload.h"

enum {
    POOL_PAGES = 100,
    POOL_GAP_ROUNDS = 200000
};

static sem_t go;
static sem_t done;
static long cpu_ms;

static NOINLINE void *heir_work(void *unused)
{
    name_thread("heir");
    gate_before_work();
    spin_for_ms(cpu_ms);
    gate_after_work();
    return unused;
}

static void *run_command(void *words)
{
    execvp(*(char **)words, words);
    require(false, "execvp");
    return NULL;
}

static void *idle(void *unused)
{
    while (pause())
        continue;
    return unused;
}

static void *pool_member(void *unused)
{
    const size_t page = (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, POOL_PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sem_post(&done);
    sem_wait(&go);
    for (size_t i = 0; i < POOL_PAGES; i++)
        memory[i * page] = 1;
    sem_post(&done);
    return idle(unused);
}

static NOINLINE void *waker_work(void *unused)
{
    name_thread("waker");
    sem_wait(&go);
    spin_for_ms(cpu_ms);
    sem_post(&done);
    return idle(unused);
}

static void release(long threads)
{
    gate_before_work();
    for (long i = 0; i < threads; i++)
        sem_post(&go);
    for (long i = 0; i < threads; i++)
        sem_wait(&done);
    gate_after_work();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    const long count = argument(argc, argv, 2, 0);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    sem_init(&go, 0, 0);
    sem_init(&done, 0, 0);
    if (strcmp(mode, "orphan") == 0) {
        cpu_ms = count;
        start_thread(heir_work, NULL);
        pthread_exit(NULL);
    } else if (strcmp(mode, "exec") == 0) {
        gate_before_work();
        pthread_join(start_thread(run_command, argv + 2), NULL);
    } else if (strcmp(mode, "pool") == 0) {
        say("started");
        for (long i = 0; i < count; i++) {
            start_thread(pool_member, NULL);
            spin(POOL_GAP_ROUNDS);
        }
        for (long i = 0; i < count; i++)
            sem_wait(&done);
        release(count);
    } else {
        cpu_ms = argument(argc, argv, 3, 0);
        for (long i = 1; i < count; i++)
            start_thread(idle, NULL);
        start_thread(waker_work, NULL);
        release(1);
    }
    return 0;
}
