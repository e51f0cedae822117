/* The windows in which a thinned source is enabled. The gaps between them are random, so that they
 * cannot fall in step with the target. It reads no clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct duty_cycle {
    double duty;       /* the share of the time to be on; 1 is always */
    uint64_t cycle_ns; /* the mean time from one window to the next */
    bool resting;      /* between windows */
    uint64_t due_ns;   /* the next edge */
    uint64_t opened_ns;
    uint64_t closed_ns;
    double stretch;  /* how much faster the target gets on between windows than in them */
    uint64_t gap_ns; /* what the last window stands for, besides itself */
};

/* Takes effect at once: a thinned source starts with a window. */
void duty_set(struct duty_cycle *cycle, double duty, uint64_t now);
/* Opens or closes the window, and sets when the next edge is due. */
void duty_turn(struct duty_cycle *cycle, uint64_t now);

/* How many records one that was written at `time` stands for: 0 outside the last window. It goes
 * by the window's true length, so an edge that comes late skews nothing. */
double duty_weight(const struct duty_cycle *cycle, uint64_t time, uint64_t now);

static inline bool duty_thinned(const struct duty_cycle *cycle)
{
    return cycle->duty < 1;
}
