/*
 * two_costs [CPU_MS=400]: spends CPU_MS in steady(), and FACTOR times that in changed(). Build it
 * with -DFACTOR=2 for a program in which one function has become twice as slow.
 */
#include "../workload.h"

#ifndef FACTOR
#define FACTOR 1
#endif

static NOINLINE void steady(long cpu_ms)
{
    spin_for_ms(cpu_ms);
}

static NOINLINE void changed(long cpu_ms)
{
    spin_for_ms(FACTOR * cpu_ms);
    spin(1); /* keeps the compiler from merging the two */
}

int main(int argc, char **argv)
{
    const long cpu_ms = argument(argc, argv, 1, 400);
    steady(cpu_ms);
    changed(cpu_ms);
    return 0;
}
