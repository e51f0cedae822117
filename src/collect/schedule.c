#include "collect/schedule.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/os/clock.h"

static const uint64_t early_ms[] = {50, 200, 500};

void schedule_start(struct schedule *schedule, uint64_t now)
{
    schedule->start_ns = now;
    schedule_restart(schedule, now);
}

void schedule_restart(struct schedule *schedule, uint64_t now)
{
    schedule->phase_ns = now;
    schedule->regular_ns = now + schedule->delay_ns;
    /* The first early tick is only for the start, when the screen is empty. */
    schedule->early = now != schedule->start_ns;
}

static uint64_t next_early(const struct schedule *schedule)
{
    if (!schedule->early_ticks || schedule->early >= COUNT_OF(early_ms) ||
        2 * early_ms[schedule->early] * NS_PER_MS > schedule->delay_ns)
        return UINT64_MAX;
    return schedule->phase_ns + early_ms[schedule->early] * NS_PER_MS;
}

static uint64_t deadline(const struct schedule *schedule)
{
    return schedule->duration_ns ? schedule->start_ns + schedule->duration_ns : UINT64_MAX;
}

uint64_t schedule_next(const struct schedule *schedule)
{
    return MIN(MIN(next_early(schedule), schedule->regular_ns), deadline(schedule));
}

/* Returns whether a regular tick was due. */
static bool move_past(struct schedule *schedule, uint64_t now)
{
    while (next_early(schedule) <= now)
        schedule->early++;
    if (now < schedule->regular_ns)
        return false;
    schedule->regular_ns +=
        ((now - schedule->regular_ns) / schedule->delay_ns + 1) * schedule->delay_ns;
    return true;
}

bool schedule_take(struct schedule *schedule, uint64_t now)
{
    schedule->taken += move_past(schedule, now);
    return now >= deadline(schedule) ||
           (schedule->iterations && schedule->taken >= schedule->iterations);
}

bool schedule_skip(struct schedule *schedule, uint64_t now)
{
    if (now >= deadline(schedule))
        return false;
    move_past(schedule, now);
    return true;
}
