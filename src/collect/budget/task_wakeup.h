/* Decides whether forks, exits and mappings wake perftop.
 *
 * A ring that wakes its reader at each record raises an interrupt in the writer for each, and that
 * cannot be changed while it is open. So the tracker writes to a ring that wakes only as it fills,
 * and a second event, the wake-up event, writes the same records to one that wakes at once. In a
 * storm the wake-up event is closed, and the rings are read on a timer. */
#pragma once

#include "collect/tasks/target_state.h"

struct task_wakeup {
    struct target_state *target;
    double limit;             /* the slowdown that wake-ups may cause */
    double wakeup_cost_ns;    /* what it costs the target once */
    enum wakeup_state wanted; /* the caller opens it */
    uint64_t since_ns;
    uint64_t records_then;
    uint64_t tracker_lead; /* the tracker's records less the wake-up event's, when it had last
                              caught up */
    uint64_t early_ns;     /* since when it has been behind, or 0 */
    uint64_t storm_ns;     /* when one was last seen */
};

/* Call it before any ring is opened. A large target, or one without a limit, gets no wake-up event,
 * and its tracker always wakes perftop. */
void task_wakeup_begin(struct task_wakeup *wakeup, struct target_state *target, double limit,
                       double timer_ns);
/* `records` and `wakeups` count the tracker's and the wake-up event's over the run. Returns when to
 * read the rings at the latest, or 0. */
uint64_t task_wakeup_work(struct task_wakeup *wakeup, uint64_t records, uint64_t wakeups,
                          uint64_t now);
