#include "model/build/evidence_time.h"

#include <math.h>

#include "base/number.h"
#include "base/os/clock.h"

static void advance(struct evidence_time *time, uint64_t into_interval_ns)
{
    for (enum evidence_kind kind = 0; kind < EVIDENCE_COUNT; kind++)
        if (evidence_in(time->on, kind))
            time->open_ns[kind] += saturating_sub(into_interval_ns, time->changed_ns);
    time->changed_ns = into_interval_ns;
}

void evidence_time_change(struct evidence_time *time, const struct sampling_record *sampling,
                          struct snapshot *shown)
{
    const uint32_t asked =
        sampling->asked | (sampling->off_cpu ? evidence_bit(EVIDENCE_WAITS) : 0) |
        (sampling->call_graph != CALL_GRAPH_NONE ? evidence_bit(EVIDENCE_CALL_GRAPHS) : 0);
    advance(time, sampling->into_interval_ns);
    time->on = asked | sampling->automatic;
    time->ever_automatic = (time->ever_automatic | sampling->automatic) & ~asked;
    shown->automatic = time->ever_automatic;
    shown->evidence = asked | shown->automatic;
}

void evidence_time_close(struct evidence_time *time, uint64_t interval_ns, double decay,
                         struct snapshot *shown)
{
    advance(time, interval_ns);
    time->changed_ns = 0;
    for (enum evidence_kind kind = 0; kind < EVIDENCE_COUNT; kind++) {
        const double seconds = fmin((double)time->open_ns[kind], (double)interval_ns) / NS_PER_S;
        time->open_ns[kind] = 0;
        time->recent_seconds[kind] = time->recent_seconds[kind] * decay + seconds;
        shown->evidence_seconds[kind][SPAN_INTERVAL] = seconds;
        shown->evidence_seconds[kind][SPAN_TOTAL] += seconds;
    }
}

void evidence_time_zero(struct evidence_time *time, struct snapshot *shown)
{
    for (enum evidence_kind kind = 0; kind < EVIDENCE_COUNT; kind++)
        time->recent_seconds[kind] = shown->evidence_seconds[kind][SPAN_TOTAL] = 0;
    shown->automatic = time->ever_automatic &= time->on;
    shown->evidence &= time->on;
}
