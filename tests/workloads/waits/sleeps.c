/*
 * sleeps [COUNT=500] [MICROSECONDS=2000]: COUNT voluntary context switches, all in nap(). Prints
 * "slept_ns N", the time that they took, and "switches N", with the involuntary ones.
 */
#include "../workload.h"

#include <sys/resource.h>

static NOINLINE int64_t nap(long microseconds)
{
    const int64_t start = read_clock_ns(CLOCK_MONOTONIC);
    usleep((useconds_t)microseconds);
    return read_clock_ns(CLOCK_MONOTONIC) - start;
}

int main(int argc, char **argv)
{
    const long microseconds = argument(argc, argv, 2, 2000);
    long long slept_ns = 0;
#ifdef POLICY
    require(sched_setscheduler(0, POLICY, &(struct sched_param){0}) == 0, "sched_setscheduler");
#endif
    gate_before_work();
    for (long left = argument(argc, argv, 1, 500); left > 0; left--)
        slept_ns += nap(microseconds);

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("slept_ns %lld\nswitches %ld\n", slept_ns, usage.ru_nvcsw + usage.ru_nivcsw);
    gate_after_work();
    return 0;
}
