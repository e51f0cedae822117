/* The second file of namesakes.c. */
void run_other(void);

static __attribute__((noinline)) void helper(void)
{
    for (volatile long i = 0; i < 1000000; i++)
        continue;
}

void run_other(void)
{
    helper();
    __asm__ volatile("" ::: "memory");
}
