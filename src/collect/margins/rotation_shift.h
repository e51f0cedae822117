/* Keeps the kernel's rotation of counter groups out of step with the target.
 *
 * A program that repeats itself in step with the rotation shows each group the same phase every
 * time. The scaled counts are then wrong, and nothing in them says so. So each busy thread or CPU
 * gets a spacer: an event that takes a turn in the rotation, and needs no counter. While it is
 * disabled it drifts to the front. Enabled for a moment, it holds the groups back by one turn. */
#pragma once

#include "collect/tasks/target_state.h"

struct rotation_spacer;

/* A zeroed one is empty. */
struct rotation_shift {
    VEC(struct rotation_spacer) spacers;
    uint64_t end_ns; /* when the shift under way should end, or 0 */
};

/* Gives a spacer to each thread or CPU that has been busy on this set of hardware counters. */
void rotation_shift_cover(struct rotation_shift *shift, struct target_state *target,
                          const struct event_set *set);
void rotation_shift_begin(struct rotation_shift *shift, const struct fd_budget *descriptors,
                          uint64_t now);
void rotation_shift_end(struct rotation_shift *shift, const struct fd_budget *descriptors);
/* Closes the spacers whose owners were not busy since the last call. */
void rotation_shift_drop_idle(struct rotation_shift *shift, struct fd_budget *descriptors);
void rotation_shift_free(struct rotation_shift *shift, struct fd_budget *descriptors);
