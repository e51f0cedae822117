/*
 * late_thread [CPU_MS=1000] [DELAY_MS=0]: after the gate and the delay, starts a thread named
 * "late" that spends CPU_MS in late_work(); 0 is for ever. The main thread only waits. The thread
 * stays alive through the last gate.
 */
#include "../workload.h"

static NOINLINE void *late_work(void *cpu_ms)
{
    name_thread("late");
    spin_for_ms(*(long *)cpu_ms);
    gate_after_work();
    return NULL;
}

int main(int argc, char **argv)
{
    long cpu_ms = argument(argc, argv, 1, 1000);
    gate_before_work();
    usleep((useconds_t)argument(argc, argv, 2, 0) * 1000);
    pthread_join(start_thread(late_work, &cpu_ms), NULL);
    return 0;
}
