/* When the ticks of a session fall, and which is the last. It reads no clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct schedule {
    uint64_t delay_ns;
    uint64_t iterations; /* 0: no limit */
    uint64_t duration_ns;
    bool early_ticks;

    uint64_t start_ns;
    uint64_t phase_ns;   /* regular ticks fall whole delays after it */
    uint64_t regular_ns; /* the next of them */
    unsigned early;      /* how many early ticks have been taken since the phase began */
    uint64_t taken;
};

void schedule_start(struct schedule *schedule, uint64_t now);
/* After a change, early ticks come again to fill the screen. */
void schedule_restart(struct schedule *schedule, uint64_t now);

uint64_t schedule_next(const struct schedule *schedule);
/* Notes a tick that was due, and returns whether it was the last. Ticks that were missed are
 * not made up for. */
bool schedule_take(struct schedule *schedule, uint64_t now);
/* Passes over a tick that was due, unless it is the last: then it returns false. */
bool schedule_skip(struct schedule *schedule, uint64_t now);
