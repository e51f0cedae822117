/*
 * switching_split [ROUND_TRIPS=50000]: two threads on one CPU hand over to each other through
 * pipes. Between two switches each spends some 15 us in heavy() and light(), three parts to one.
 */
#include "../workload.h"

enum {
    ROUNDS = 3000
};

static int there[2];
static int back[2];

static NOINLINE void heavy(void)
{
    spin(3 * ROUNDS);
}

static NOINLINE void light(void)
{
    spin(ROUNDS);
}

static void *answer(void *unused)
{
    char ball;
    while (read(there[0], &ball, 1) == 1) {
        light();
        heavy();
        require(write(back[1], &ball, 1) == 1, "write");
    }
    return unused;
}

int main(int argc, char **argv)
{
    char ball = 0;
    require(pipe(there) == 0 && pipe(back) == 0, "pipe");
    stay_on_this_cpu();
    const pthread_t partner = start_thread(answer, NULL);
    gate_before_work();
    for (long left = argument(argc, argv, 1, 50000); left > 0; left--) {
        heavy();
        light();
        require(write(there[1], &ball, 1) == 1 && read(back[0], &ball, 1) == 1, "pipe");
    }
    gate_after_work();
    close(there[1]);
    pthread_join(partner, NULL);
    return 0;
}
