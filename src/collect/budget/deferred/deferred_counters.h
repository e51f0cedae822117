/* Delays opening per-thread events on a launched command, because they make its context switches
 * slower.
 *
 * Between two threads that hold only what they inherited, the kernel swaps contexts, and stops and
 * starts no event. One event of a thread's own ends that for good. So the command and its first
 * children get none until it is clear that they do not hand a CPU to and fro. Meanwhile their rows
 * come from /proc, which serves only if every counted event is a software event that it has. */
#pragma once

#include "collect/budget/deferred/proc_switches.h"
#include "collect/budget/target_load.h"

struct deferred_counters {
    struct target_state *target;
    VEC(uint32_t) serials;
    uint64_t trial_ns; /* when the command was first seen to have a child, or 0 */
    uint64_t read_due_ns;
    uint32_t last_serial;
    struct proc_switches switches;
};

/* Call it before the command's own counters would be opened. */
void deferred_counters_begin(struct deferred_counters *deferred, struct target_state *target);
void deferred_counters_free(struct deferred_counters *deferred);

/* Follows births, and reads /proc. Call it before rows are opened. Returns when to call again, or
 * 0. */
uint64_t deferred_counters_work(struct deferred_counters *deferred, uint64_t now);
/* Whether it is too early to tell. */
bool deferred_counters_on_trial(const struct deferred_counters *deferred, uint64_t now);
/* Once the trial is over, releases them unless their switches are swaps. If they are, it also does
 * without SWITCH records where it can. */
void deferred_counters_judge(struct deferred_counters *deferred, const struct target_load *load,
                             uint64_t now);
/* From now on they get counters as any thread does. */
void deferred_counters_release(struct deferred_counters *deferred);
