/*
 * trio: runs for ever, with something for each view of the dashboard. The thread "spinner" spends
 * 75% of its time in heavy() and 25% in light(), both under crunch(). The thread "toucher" faults
 * on the global `arena` in touch(), and sleeps in nap(). The main thread only waits, under a name
 * that holds an escape sequence, a newline, a wide character and half of another.
 */
#include "../workload.h"

#include <sys/mman.h>

enum {
    PAGE_BYTES = 4096,
    ARENA_BYTES = 128 * 1024,
    ALIGNMENT = 64 * 1024,
};

static char arena[ARENA_BYTES] __attribute__((aligned(ALIGNMENT)));

static NOINLINE void heavy(long rounds)
{
    spin(3 * rounds);
}

static NOINLINE void light(long rounds)
{
    spin(rounds);
}

static NOINLINE void *crunch(void *unused)
{
    name_thread("spinner");
    for (;;) {
        heavy(30000);
        light(30000);
    }
    return unused;
}

static NOINLINE void touch(void)
{
    for (volatile char *page = arena; page < arena + ARENA_BYTES; page += PAGE_BYTES)
        *page = 1;
    madvise(arena, ARENA_BYTES, MADV_DONTNEED);
}

static NOINLINE void nap(void)
{
    usleep(20000);
}

static void *touch_and_nap(void *unused)
{
    name_thread("toucher");
    for (;;) {
        touch();
        nap();
    }
    return unused;
}

int main(void)
{
    start_thread(crunch, NULL);
    start_thread(touch_and_nap, NULL);
    name_thread("a\033[2J\n\xe6\xbc\xa2)\xe5\xad");
    for (;;)
        pause();
}
