/*
 * steady_loop [ROUNDS=500000000]: a chain of multiplications, each waiting for the last. Its speed
 * hardly depends on what shares the core, so a slowdown of 1% shows. Prints "elapsed_ns N".
 */
#include "../workload.h"

int main(int argc, char **argv)
{
    gate_before_work();
    const int64_t start = read_clock_ns(CLOCK_MONOTONIC);
    spin(argument(argc, argv, 1, 500000000));
    print_elapsed(start);
    gate_after_work();
    return 0;
}
