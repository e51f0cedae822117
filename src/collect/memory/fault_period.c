#include "collect/memory/fault_period.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/os/clock.h"

/* Primes, which few loops keep step with. */
static const uint32_t periods[] = {1, 5, 23, 67, 409, 2459};

enum {
    FIRST = 3,
    LAST = COUNT_OF(periods) - 1,
    MOST_SAMPLES_PER_S = 2000,
    WANTED_SAMPLES_PER_S = 1000,
    BURST_SAMPLES = 400,
    QUIET_MS = 300,
    MOST_DOUBLINGS = 7,
};

uint32_t fault_period_now(const struct fault_period *period)
{
    return periods[FIRST + period->step];
}

bool fault_period_review(struct fault_period *period, uint64_t now)
{
    const int before = period->step;
    if (period->since_ns) {
        const uint64_t ns = MAX(now - period->since_ns, 1);
        const double samples_per_s = (double)period->samples * NS_PER_S / (double)ns;
        const double faults_per_s = samples_per_s * fault_period_now(period);
        int wanted = 0;
        while (wanted < LAST && faults_per_s / periods[wanted] > WANTED_SAMPLES_PER_S)
            wanted++;
        if (period->samples >= BURST_SAMPLES && samples_per_s > MOST_SAMPLES_PER_S) {
            period->step = wanted - FIRST;
            period->raises++;
        } else if (ns >= QUIET_MS * NS_PER_MS << MIN(period->raises, MOST_DOUBLINGS)) {
            period->step = MIN(before, wanted - FIRST);
        } else if (period->samples < BURST_SAMPLES) {
            return false;
        }
    }
    period->since_ns = now;
    period->samples = 0;
    return period->step != before;
}
