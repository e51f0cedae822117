/* While events take turns on the counters, reads them several times in each interval. The model
 * works out the margins of scaled counts from these subtotals. While every event has a counter it
 * reads nothing, and the more threads there are, the more rarely it reads. */
#pragma once

#include "collect/emit_plan.h"
#include "collect/margins/rotation_shift.h"

/* Set the first two members, and leave the rest zeroed. */
struct subtotals {
    struct target_state *target;
    const struct emitted_plan *emitted;
    VEC(struct counter_value) reported; /* of the open interval, for each emitted event */
    struct rotation_shift shift;
    bool multiplexed; /* in the last interval */
    uint64_t began_ns;
    uint64_t read_ns; /* when the next reading is due, or 0 */
};

/* Reads the counters if that is due. Returns when to call again, or 0. */
uint64_t subtotals_work(struct subtotals *subtotals, uint64_t delay_ns);
/* Reports the rest of an interval. Call it once the tick has read the counters. */
void subtotals_end_interval(struct subtotals *subtotals);
void subtotals_free(struct subtotals *subtotals);
