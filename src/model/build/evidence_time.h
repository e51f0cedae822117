/* How long each kind of evidence was gathered. What perftop turns on by itself starts and stops
 * within an interval. */
#pragma once

#include "model/snapshot.h"
#include "stream/record.h"

struct evidence_time {
    uint32_t on;
    uint32_t ever_automatic;
    uint64_t changed_ns; /* how far into this interval `on` last changed */
    uint64_t open_ns[EVIDENCE_COUNT];
    double recent_seconds[EVIDENCE_COUNT];
};

/* Each updates the members of `shown` that concern evidence. */
void evidence_time_change(struct evidence_time *time, const struct sampling_record *sampling,
                          struct snapshot *shown);
void evidence_time_close(struct evidence_time *time, uint64_t interval_ns, double decay,
                         struct snapshot *shown);
void evidence_time_zero(struct evidence_time *time, struct snapshot *shown);
