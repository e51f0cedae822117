/*
 * odd_names NAME...: a thread with each name, which spins for 100 ms of CPU time in a function
 * whose own name needs escaping in every format.
 */
#include "../workload.h"

static NOINLINE void *odd(void *name) __asm__("\"=a<b>&c,d\"");

static void *odd(void *name)
{
    name_thread(name);
    spin_for_ms(100);
    return NULL;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        pthread_join(start_thread(odd, argv[i]), NULL);
    return 0;
}
