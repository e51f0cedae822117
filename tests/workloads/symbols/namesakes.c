/* namesakes: spends 75% of its time in the static helper() of this file, and 25% in that of
 * namesakes_other.c, with which it is linked. It needs no header, so any C library will do. */
void run_other(void);

static __attribute__((noinline)) void helper(void)
{
    for (volatile long i = 0; i < 1000000; i++)
        continue;
}

int main(void)
{
    for (int i = 0; i < 60; i++) {
        helper();
        helper();
        helper();
        run_other();
    }
    return 0;
}
