/* A library, built with -DHOT=NAME: all the time of run() is in a static function of that name,
 * which follows an export that is never called. It needs nothing from other libraries. */
#include "../workload.h"

#ifndef HOT
#define HOT hot_static
#endif

void never_called(long rounds);
void run(long rounds);

void never_called(long rounds)
{
    spin(rounds + 1);
}

static NOINLINE void HOT(long rounds)
{
    spin(rounds);
}

void run(long rounds)
{
    HOT(rounds);
    __asm__ volatile(""); /* no tail call */
}
