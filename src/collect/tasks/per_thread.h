/* Gives threads their own taps: a row of counters, and samplers where no family has them. Short
 * of descriptors or locked memory, it takes from the idle and gives to the busy. */
#pragma once

#include "collect/tasks/target_state.h"

struct server {
    double credit; /* births that may still be served at once */
    uint64_t credited_ns;
    size_t search_from;
};

/* Serves the threads that wait for a row. In a storm of births it lets them prove that they last,
 * unless `hurry`. Returns when to call again, or 0. */
uint64_t serve_newborns(struct server *server, struct watch *watch, bool hurry);

/* Between intervals. `unexplained`: the target used CPU time that no row accounts for. */
void serve_rebalance(struct server *server, struct watch *watch, bool unexplained);
