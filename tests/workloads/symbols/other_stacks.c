/* other_stacks MODE CPU_MS: spends its time in leaf(), on a stack of its own making.
 *
 *   signal   from on_signal(), on an alternate stack, which interrupts raiser()
 *   context  from fiber(), which makecontext starts
 */
#include "../workload.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>

/* After a call, so that it is no tail call. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static char room[1 << 16];

static NOINLINE void leaf(void)
{
    spin(1000000);
}

static NOINLINE void on_signal(int number)
{
    (void)number;
    leaf();
    KEEP_FRAME();
}

static NOINLINE void raiser(void)
{
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof(room)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    KEEP_FRAME();
}

static NOINLINE void driver(void)
{
    raiser();
    KEEP_FRAME();
}

static NOINLINE void fiber(void)
{
    leaf();
    KEEP_FRAME();
}

static NOINLINE void switcher(void)
{
    ucontext_t home;
    ucontext_t away;
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = room, .ss_size = sizeof(room)};
    away.uc_link = &home;
    makecontext(&away, fiber, 0);
    swapcontext(&home, &away);
}

int main(int argc, char **argv)
{
    const long cpu_ms = argument(argc, argv, 2, 1000);
    while (argc > 1 && read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) < cpu_ms * NS_PER_MS) {
        if (strcmp(argv[1], "signal") == 0)
            driver();
        else
            switcher();
    }
    return EXIT_SUCCESS;
}
