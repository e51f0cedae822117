/* twelve_functions CPU_MS: spends its time in work_5() to work_16(), in proportion to their
 * numbers. left() calls each once, and right() twice. */
#include "../workload.h"

#define EACH(apply)                                                                                \
    apply(5) apply(6) apply(7) apply(8) apply(9) apply(10) apply(11) apply(12) apply(13) apply(14) \
        apply(15) apply(16)

/* After a call, so that it is no tail call. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

#define DEFINE(number)                                                                             \
    static NOINLINE void work_##number(void)                                                       \
    {                                                                                              \
        for (long i = 0; i < 20011L * (number); i++)                                               \
            KEEP_FRAME();                                                                          \
    }
#define CALL(number) work_##number();

EACH(DEFINE)

static NOINLINE void left(void)
{
    EACH(CALL)
    KEEP_FRAME();
}

static NOINLINE void right(void)
{
    EACH(CALL)
    EACH(CALL)
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    const clock_t end = (argc > 1 ? strtol(argv[1], NULL, 10) : 0) * (CLOCKS_PER_SEC / 1000);
    while (clock() < end) {
        left();
        right();
    }
    return 0;
}
