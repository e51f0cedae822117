/* For the x86 lab: two phases that keep step with the kernel's rotation of counters.
 *
 *   lockstep MILLISECONDS SETTINGS SETTINGS
 *
 * The phase changes every 4 ms by the clock, as the lab's kernels rotate, so it never drifts. */
#include <stdint.h>
#include <time.h>

#include "../../lab/x86/lab_rates.h"

enum {
    TURN_NS = 4000000,
    SPINS = 1000,
};

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const int64_t start = now_ns();
    const int64_t turns = strtol(argv[1], NULL, 10) * 1000000 / TURN_NS;

    for (int64_t turn = 0; turn < turns; turn++) {
        lab_rates(argv[2 + turn % 2]);
        while (now_ns() < start + (turn + 1) * TURN_NS)
            for (int i = 0; i < SPINS; i++)
                __asm__ volatile("nop");
    }
    return 0;
}
