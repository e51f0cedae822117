/* How hard the target works and switches. It comes from the scheduler's figures in /proc, so it
 * needs no event and no privilege. Of many threads, a steady subset stands for the rest. */
#pragma once

#include "collect/tasks/target_state.h"

/* All are for each second that passes. */
struct target_load {
    double running_s;
    double queued_s;
    double switches;
    /* The switches of threads that have a second copy of the counters. */
    double doubled_switches;
    /* Those between threads that hold only inherited events and keep one CPU busy. The kernel then
     * swaps their contexts, and stops and starts no event. */
    double swaps;
    bool unsure; /* a busy thread was seen for the first time, so it has no rates yet */
};

/* Looks at the threads that are known to have run, or with `blind` at all of a small target. */
struct target_load target_load_look(struct target_state *target, uint64_t now, bool blind);
/* Whether it gets little of a CPU, and is queued for longer than it runs. */
bool target_load_is_starved(const struct target_load *load);
