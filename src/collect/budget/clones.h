/* Spares a launched command events of its own for as long as that is worth it.
 *
 * Between two threads that hold only what they inherited, the kernel swaps contexts, and stops and
 * starts no event. One event of a thread's own ends that for good. So the command and its first
 * children get none until it is clear that they do not hand a CPU to and fro. Meanwhile their rows
 * come from /proc, which serves only if every counted event is a software event that it has. */
#pragma once

#include "collect/budget/target_load.h"

struct clones {
    struct target_state *target;
    VEC(uint32_t) serials;
    uint64_t trial_ns; /* when the command was first seen to have a child, or 0 */
    uint64_t read_due_ns;
    uint32_t last_serial;
};

/* Call it before the command's own counters would be opened. */
void clones_begin(struct clones *clones, struct target_state *target);
void clones_free(struct clones *clones);

/* Follows births, and reads /proc. Call it before rows are opened. Returns when to call again, or
 * 0. */
uint64_t clones_work(struct clones *clones, uint64_t now);
/* Whether it is too early to tell. */
bool clones_on_trial(const struct clones *clones, uint64_t now);
/* Once the trial is over, releases them unless their switches are swaps. */
void clones_judge(struct clones *clones, const struct target_load *load, uint64_t now);
/* From now on they get counters as any thread does. */
void clones_release(struct clones *clones);
