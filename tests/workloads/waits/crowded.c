/* crowded [THREADS=60] [MS=1500]: threads that want a CPU, with a nap now and then, for MS. */
#include "../workload.h"

static void *crowd(void *unused)
{
    name_thread("crowd");
    for (;;) {
        spin(2000000);
        usleep(1000);
    }
    return unused;
}

int main(int argc, char **argv)
{
    for (long left = argument(argc, argv, 1, 60); left > 0; left--)
        start_thread(crowd, NULL);
    usleep((useconds_t)(1000 * argument(argc, argv, 2, 1500)));
    return 0;
}
