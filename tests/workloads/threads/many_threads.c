/*
 * many_threads [IDLE=2000] [BUSY=1] [CPU_MS=0]: threads named "idle" that never wake, then threads
 * named "busy" that each spend CPU_MS in busy_work(); 0 is for ever. Prints "started" once all
 * exist. With the main thread, there are 1 + IDLE + BUSY.
 */
#include "../workload.h"

static void *idle_wait(void *unused)
{
    name_thread("idle");
    pause();
    return unused;
}

static NOINLINE void *busy_work(void *cpu_ms)
{
    name_thread("busy");
    spin_for_ms(*(long *)cpu_ms);
    return NULL;
}

int main(int argc, char **argv)
{
    const long busy = argument(argc, argv, 2, 1);
    long cpu_ms = argument(argc, argv, 3, 0);
    pthread_t *threads = calloc((size_t)busy + 1, sizeof *threads);
    require(threads != NULL, "calloc");

    for (long left = argument(argc, argv, 1, 2000); left > 0; left--)
        start_thread(idle_wait, NULL);
    gate_before_work();
    for (long i = 0; i < busy; i++)
        threads[i] = start_thread(busy_work, &cpu_ms);
    say("started");
    if (busy == 0 && cpu_ms == 0)
        pause();
    for (long i = 0; i < busy; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    gate_after_work();
    return 0;
}
