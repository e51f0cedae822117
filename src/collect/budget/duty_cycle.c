#include "collect/budget/duty_cycle.h"

#include <sys/param.h>

#include "base/map.h"
#include "base/number.h"

static uint64_t window_ns(const struct duty_cycle *cycle)
{
    return (uint64_t)((double)cycle->cycle_ns * cycle->duty) + 1;
}

static uint64_t mean_gap_ns(const struct duty_cycle *cycle)
{
    return saturating_sub(cycle->cycle_ns, window_ns(cycle)) + 1;
}

void duty_set(struct duty_cycle *cycle, double duty, uint64_t now)
{
    cycle->duty = duty;
    cycle->resting = true;
    cycle->due_ns = now;
    duty_turn(cycle, now);
}

void duty_turn(struct duty_cycle *cycle, uint64_t now)
{
    const uint64_t gap = mean_gap_ns(cycle);
    cycle->resting = !cycle->resting;
    if (cycle->resting) {
        cycle->closed_ns = now;
        cycle->due_ns = now + gap / 2 + hash_number(now) % gap;
    } else {
        cycle->gap_ns = gap + saturating_sub(now, cycle->due_ns);
        cycle->opened_ns = now;
        cycle->due_ns = now + window_ns(cycle);
    }
}

double duty_weight(const struct duty_cycle *cycle, uint64_t time, uint64_t now)
{
    if (!duty_thinned(cycle))
        return 1;
    const uint64_t end = cycle->resting ? cycle->closed_ns : MAX(now, cycle->due_ns);
    if (time < cycle->opened_ns || time > end || end == cycle->opened_ns)
        return 0;
    return 1 + cycle->stretch * (double)cycle->gap_ns / (double)(end - cycle->opened_ns);
}
