/*
 * ping_pong [ROUND_TRIPS=100000]: threads "ping" and "pong" pass a byte through two pipes, on one
 * CPU, where a round trip is two context switches. Prints "elapsed_ns N".
 */
#include "../workload.h"

struct pipes {
    int there[2];
    int back[2];
};

static void *pong(void *data)
{
    const struct pipes *pipes = data;
    char ball;
    name_thread("pong");
    while (read(pipes->there[0], &ball, 1) == 1)
        require(write(pipes->back[1], &ball, 1) == 1, "write");
    return NULL;
}

int main(int argc, char **argv)
{
    struct pipes pipes;
    char ball = 0;
    require(pipe(pipes.there) == 0 && pipe(pipes.back) == 0, "pipe");
    stay_on_this_cpu();
    name_thread("ping");
    const pthread_t partner = start_thread(pong, &pipes);

    gate_before_work();
    const int64_t start = read_clock_ns(CLOCK_MONOTONIC);
    for (long left = argument(argc, argv, 1, 100000); left > 0; left--)
        require(write(pipes.there[1], &ball, 1) == 1 && read(pipes.back[0], &ball, 1) == 1, "pipe");
    print_elapsed(start);
    gate_after_work();
    close(pipes.there[1]);
    pthread_join(partner, NULL);
    return 0;
}
