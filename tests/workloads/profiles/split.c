/* split [CPU_MS=1000]: 75% of the time is in heavy() and 25% in light(). 0 runs for ever. */
#include "../workload.h"

static NOINLINE void heavy(long rounds)
{
    spin(3 * rounds);
}

static NOINLINE void light(long rounds)
{
    spin(rounds);
}

int main(int argc, char **argv)
{
    const long cpu_ms = argument(argc, argv, 1, 1000);
    gate_before_work();
    /* Turns outlast a sampling period, which keeps the sampling error small. */
    while (cpu_ms == 0 || thread_cpu_ms() < cpu_ms) {
        const long rounds = uneven_rounds(1000000);
        heavy(rounds);
        light(rounds);
    }
    gate_after_work();
    return 0;
}
