/*
 * sleeps [COUNT=500] [MICROSECONDS=2000]: COUNT voluntary context switches, all in nap(). Prints
 * "slept_ns N", the time that they took; "queued_ns N", the scheduler's figure for how much of that
 * was a wait for a CPU; and "switches N", with the involuntary ones.
 */
#include "../workload.h"

#include <sys/resource.h>

static NOINLINE int64_t nap(long microseconds)
{
    const int64_t start = read_clock_ns(CLOCK_MONOTONIC);
    usleep((useconds_t)microseconds);
    return read_clock_ns(CLOCK_MONOTONIC) - start;
}

static long long queued_ns(void)
{
    char text[80];
    char *second_field;
    FILE *schedstat = fopen("/proc/thread-self/schedstat", "r");
    require(schedstat && fgets(text, sizeof text, schedstat), "schedstat");
    fclose(schedstat);
    strtoll(text, &second_field, 10);
    return strtoll(second_field, NULL, 10);
}

int main(int argc, char **argv)
{
    const long microseconds = argument(argc, argv, 2, 2000);
    long long slept_ns = 0;
#ifdef POLICY
    require(sched_setscheduler(0, POLICY, &(struct sched_param){0}) == 0, "sched_setscheduler");
#endif
    gate_before_work();
    const long long queued_before_ns = queued_ns();
    for (long left = argument(argc, argv, 1, 500); left > 0; left--)
        slept_ns += nap(microseconds);

    printf("queued_ns %lld\n", queued_ns() - queued_before_ns);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("slept_ns %lld\nswitches %ld\n", slept_ns, usage.ru_nvcsw + usage.ru_nivcsw);
    gate_after_work();
    return 0;
}
