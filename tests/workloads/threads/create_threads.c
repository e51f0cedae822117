/* create_threads [COUNT=10000]: creates and joins threads that do nothing. Prints "elapsed_ns N".
 */
#include "../workload.h"

static void *do_nothing(void *unused)
{
    return unused;
}

int main(int argc, char **argv)
{
    gate_before_work();
    const int64_t start = read_clock_ns(CLOCK_MONOTONIC);
    for (long left = argument(argc, argv, 1, 10000); left > 0; left--)
        pthread_join(start_thread(do_nothing, NULL), NULL);
    print_elapsed(start);
    gate_after_work();
    return 0;
}
