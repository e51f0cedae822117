/* The slowdown that each source of cost causes, and the duties that keep the sum within a limit. */
#pragma once

#include "collect/budget/cost_sources.h"
#include "collect/budget/target_load.h"

/* What was observed since the last estimate. */
struct cost_inputs {
    struct target_load load;
    double seconds;
    double births;
    double wake_ups; /* task records that each raised an interrupt */
    double timer_ns;
};

/* In seconds lost for each second of the target's own work, were the source always on. */
struct source_cost {
    double fixed; /* it is paid between windows too */
    double switching;
    double recording;
};

struct cost_estimate {
    struct source_cost sources[COST_SOURCES_MOST];
    double slowdown; /* of them all, at the duties that were in force */
};

/* Also starts each set's count of records anew. */
struct cost_estimate cost_estimate(struct target_state *target, const struct cost_inputs *inputs);

/* Shares out what the fixed costs leave of `limit`, and sets the most that each source may be on:
 * the sources that need less than an equal share get all that they need. */
void cost_share_out(const struct cost_estimate *estimate, double limit,
                    double duties[static COST_SOURCES_MOST]);
