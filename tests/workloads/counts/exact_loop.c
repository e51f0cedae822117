/*
 * exact_loop [INSTRUCTIONS=100000000] [IN_THREAD=0]: runs exactly that many instructions (an even
 * number) in count_down(), on arm64 or x86-64; starting up adds about 100,000. With IN_THREAD, a
 * thread named "late" runs them. Prints "elapsed_ns N".
 */
#include "../workload.h"

static NOINLINE void *count_down(void *instructions)
{
    long left = *(long *)instructions / 2;
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1\n b.gt 1b" : "+r"(left) : : "cc");
#elif defined(__x86_64__)
    __asm__ volatile("1: sub $1, %0\n jg 1b" : "+r"(left) : : "cc");
#else
#error "no exact loop for this architecture"
#endif
    return NULL;
}

static void *count_down_in_thread(void *instructions)
{
    name_thread("late");
    return count_down(instructions);
}

int main(int argc, char **argv)
{
    long instructions = argument(argc, argv, 1, 100000000);
    gate_before_work();
    const int64_t start = read_clock_ns(CLOCK_MONOTONIC);
    if (argument(argc, argv, 2, 0))
        pthread_join(start_thread(count_down_in_thread, &instructions), NULL);
    else
        count_down(&instructions);
    print_elapsed(start);
    gate_after_work();
    return 0;
}
