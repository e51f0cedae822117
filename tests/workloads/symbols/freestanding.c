/* freestanding: spins for ever in inner(), under outer(). Built with -nostdlib and -Wl,-e,outer, it
 * needs no C library, so it can be a 32-bit program on any x86-64 machine. */
void outer(void);

static __attribute__((noinline)) void inner(void)
{
    for (int i = 0; i < 1000000; i++)
        __asm__ volatile("");
}

void outer(void)
{
    for (;;)
        inner();
}
