/* Decides whether forks, exits and mappings wake perftop.
 *
 * A ring that wakes its reader at each record raises an interrupt in the writer for each, and that
 * cannot be changed while it is open. So the tracker writes to a ring that wakes only as it fills,
 * and a second event, the bell, writes the same records to one that wakes at once. In a storm the
 * bell is closed, and the rings are read on a timer. */
#pragma once

#include "collect/tasks/target_state.h"

struct task_bell {
    struct target_state *target;
    double limit;           /* the slowdown that ringing may cause */
    double ring_ns;         /* what it costs the target once */
    enum bell_state wanted; /* the caller opens it */
    uint64_t since_ns;
    uint64_t records_then;
    uint64_t unrung;   /* the tracker's records less the bell's, when it had last caught up */
    uint64_t early_ns; /* since when it has been behind, or 0 */
    uint64_t storm_ns; /* when one was last seen */
};

/* Call it before any ring is opened. A large target, or one without a limit, gets no bell, and its
 * tracker always wakes perftop. */
void task_bell_begin(struct task_bell *bell, struct target_state *target, double limit,
                     double timer_ns);
/* `records` and `rings` count the tracker's and the bell's over the run. Returns when to read the
 * rings at the latest, or 0. */
uint64_t task_bell_work(struct task_bell *bell, uint64_t records, uint64_t rings, uint64_t now);
