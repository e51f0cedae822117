/*
 * churn [THREADS=-1] [PROCESSES=-1] [ROUNDS=20000]: one thread starts THREADS threads, one after
 * another, while a second forks PROCESSES children in the same way; -1 is for ever. Each spins for
 * ROUNDS (some 30 microseconds by default) in brief_work() and exits. Prints "started" first.
 */
#include "../workload.h"

#include <sys/wait.h>

struct plan {
    long threads;
    long processes;
    long rounds;
};

static NOINLINE void *brief_work(void *plan)
{
    spin(((struct plan *)plan)->rounds);
    return NULL;
}

static void *start_threads(void *plan)
{
    name_thread("spawner");
    for (long done = 0; done != ((struct plan *)plan)->threads; done++)
        pthread_join(start_thread(brief_work, plan), NULL);
    return NULL;
}

static void *start_processes(void *plan)
{
    name_thread("forker");
    for (long done = 0; done != ((struct plan *)plan)->processes; done++) {
        const pid_t child = fork();
        require(child >= 0, "fork");
        if (child == 0) {
            brief_work(plan);
            _exit(0);
        }
        waitpid(child, NULL, 0);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct plan plan = {.threads = argument(argc, argv, 1, -1),
                        .processes = argument(argc, argv, 2, -1),
                        .rounds = argument(argc, argv, 3, 20000)};
    gate_before_work();
    const pthread_t spawner = start_thread(start_threads, &plan);
    const pthread_t forker = start_thread(start_processes, &plan);
    say("started");
    pthread_join(spawner, NULL);
    pthread_join(forker, NULL);
    gate_after_work();
    return 0;
}
