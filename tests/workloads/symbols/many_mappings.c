/*
 * many_mappings [COUNT=40000]: maps a page of its own file as code, COUNT times. Prints "cpu_ns N",
 * the CPU time that this took.
 */
#include "../workload.h"

#include <fcntl.h>
#include <sys/mman.h>

int main(int argc, char **argv)
{
    const int self = open("/proc/self/exe", O_RDONLY);
    const int64_t start = read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (long left = argument(argc, argv, 1, 40000); left > 0; left--)
        require(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, self, 0) != MAP_FAILED, "mmap");
    printf("cpu_ns %lld\n", (long long)(read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start));
    return 0;
}
