/*
 * brief_threads [COUNT=600] [ROUNDS=500000] [FORK=0]: threads, or with FORK children, that run one
 * after another, each spinning for ROUNDS in work().
 */
#include "../workload.h"

#include <sys/wait.h>

static NOINLINE void *work(void *rounds)
{
    spin(*(long *)rounds);
    return NULL;
}

static void run_child(long rounds)
{
    const pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        work(&rounds);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
    long rounds = argument(argc, argv, 2, 500000);
    for (long left = argument(argc, argv, 1, 600); left > 0; left--) {
        if (argument(argc, argv, 3, 0))
            run_child(rounds);
        else
            pthread_join(start_thread(work, &rounds), NULL);
    }
    return 0;
}
