/* callers MODE CPU_MS [DEPTH]: spends its time in leaf(), reached in one of several ways.
 *
 *   split      75% from often() and 25% from seldom()
 *   recursion  under DEPTH frames of recurse()
 *   inlined    from outer_inlined() and inner_inlined(), both inlined into host()
 *   signal     from on_signal(), which interrupts raiser()
 *   thread     from thread_body(), on a second thread
 *   realigned  from realigned(), whose frame is found by an expression
 *   roomy      from roomy(), under DEPTH frames of itself that are each larger than a stack copy
 *   kernel     not in leaf(), but in the kernel, under reader()
 */
#include "../workload.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>

/* After a call, so that it is no tail call. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static volatile long rounds;
static long depth;

static NOINLINE void leaf(void)
{
    spin(rounds);
}

static NOINLINE void often(void)
{
    leaf();
    leaf();
    leaf();
    KEEP_FRAME();
}

static NOINLINE void seldom(void)
{
    leaf();
    KEEP_FRAME();
}

static NOINLINE void split(void)
{
    often();
    seldom();
    KEEP_FRAME();
}

static NOINLINE void recurse(long left)
{
    if (left > 1)
        recurse(left - 1);
    else
        leaf();
    KEEP_FRAME();
}

static NOINLINE void recursion(void)
{
    recurse(depth);
    KEEP_FRAME();
}

ALWAYS_INLINE void inner_inlined(void)
{
    leaf();
    KEEP_FRAME();
}

ALWAYS_INLINE void outer_inlined(void)
{
    inner_inlined();
    KEEP_FRAME();
}

static NOINLINE void host(void)
{
    outer_inlined();
}

static NOINLINE void on_signal(int number)
{
    (void)number;
    leaf();
    KEEP_FRAME();
}

static NOINLINE void raiser(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
    KEEP_FRAME();
}

static NOINLINE void *thread_body(void *unused)
{
    for (int i = 0; i < 20; i++)
        leaf();
    return unused;
}

static NOINLINE void threaded(void)
{
    pthread_join(start_thread(thread_body, NULL), NULL);
}

static NOINLINE void realigned(void)
{
    _Alignas(64) char aligned[64];
    void *variable = __builtin_alloca((size_t)depth + 1);
    __asm__ volatile("" : : "r"(aligned), "r"(variable) : "memory");
    leaf();
    KEEP_FRAME();
}

static NOINLINE void roomy(long left)
{
    char room[100000];
    __asm__ volatile("" : : "r"(room) : "memory");
    if (left > 1)
        roomy(left - 1);
    else
        leaf();
    KEEP_FRAME();
}

static NOINLINE void rooms(void)
{
    roomy(depth);
    KEEP_FRAME();
}

static NOINLINE void reader(void)
{
    static char bytes[1 << 18];
    const int fd = open("/dev/urandom", O_RDONLY);
    require(read(fd, bytes, sizeof(bytes)) > 0, "read");
    close(fd);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*body)(void);
    } modes[] = {
        {"split", split},     {"recursion", recursion}, {"inlined", host},  {"signal", raiser},
        {"thread", threaded}, {"realigned", realigned}, {"kernel", reader}, {"roomy", rooms},
    };
    const long cpu_ms = argument(argc, argv, 2, 1000);
    depth = argument(argc, argv, 3, 1);
    for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(modes[0]); i++) {
        if (strcmp(argv[1], modes[i].name) != 0)
            continue;
        while (read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) < cpu_ms * NS_PER_MS) {
            rounds = uneven_rounds(1000000);
            modes[i].body();
        }
        return EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}
