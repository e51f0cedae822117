/*
 * process_ping_pong [ROUND_TRIPS=200000]: a process and its child pass a byte through two pipes, on
 * one CPU. Prints "cpu_ns N", the CPU time of both, and "switches N".
 */
#include "../workload.h"

#include <sys/resource.h>
#include <sys/wait.h>

static int64_t timeval_ns(struct timeval time)
{
    return (int64_t)time.tv_sec * NS_PER_S + time.tv_usec * 1000;
}

int main(int argc, char **argv)
{
    int there[2];
    int back[2];
    char ball = 0;
    struct rusage usage;
    require(pipe(there) == 0 && pipe(back) == 0, "pipe");
    stay_on_this_cpu();
    const pid_t child = fork();
    require(child >= 0, "fork");
    for (long left = argument(argc, argv, 1, 200000); left > 0; left--)
        require(child ? write(there[1], &ball, 1) == 1 && read(back[0], &ball, 1) == 1
                      : read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1,
                "pipe");
    if (!child)
        return 0;
    require(wait4(child, NULL, 0, &usage) == child, "wait4");
    const int64_t child_ns = timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
    printf("cpu_ns %ld\n", (long)read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) + (long)child_ns);
    const long child_switches = usage.ru_nvcsw + usage.ru_nivcsw;
    require(getrusage(RUSAGE_SELF, &usage) == 0, "getrusage");
    printf("switches %ld\n", child_switches + usage.ru_nvcsw + usage.ru_nivcsw);
    return 0;
}
