/* Gives threads their own descriptors: counters for a row, and samplers if they inherit none. Short
 * of descriptors or locked memory, it takes from the idle and gives to the busy. */
#pragma once

#include "collect/tasks/target_state.h"

struct row_budget {
    double credit; /* births that may still be served at once */
    uint64_t credited_ns;
    size_t search_from;
};

/* Opens counters on the threads that wait for them. In a storm of births they must first live a
 * while, unless `hurry`. Returns when to call again, or 0. */
uint64_t per_thread_open_queued(struct row_budget *budget, struct target_state *target, bool hurry);

/* Between intervals. `unexplained`: the target used CPU time that no row accounts for. */
void per_thread_rebalance(struct row_budget *budget, struct target_state *target, bool unexplained);
