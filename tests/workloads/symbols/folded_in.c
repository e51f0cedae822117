/* folded_in CPU_MS: spends 75% of its time in coarse() and 25% in fine(), both inlined into host().
 */
#include "../workload.h"

static volatile unsigned long sum;

ALWAYS_INLINE void coarse(long rounds)
{
    unsigned long value = sum;
    for (long i = 0; i < 3 * rounds; i++)
        value = value * value + 3;
    sum = value;
}

ALWAYS_INLINE void fine(long rounds)
{
    unsigned long value = sum;
    for (long i = 0; i < rounds; i++)
        value = value * value + 5;
    sum = value;
}

static NOINLINE void host(long rounds)
{
    coarse(rounds);
    fine(rounds);
}

int main(int argc, char **argv)
{
    const long cpu_ms = argument(argc, argv, 1, 1000);
    while (read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) < cpu_ms * NS_PER_MS)
        host(uneven_rounds(200000));
    return EXIT_SUCCESS;
}
