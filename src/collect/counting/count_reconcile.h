/* Scales one event's multiplexed counts over one interval, into threads' rows and a total.
 *
 * Inherited counters hold a thread and all that it spawned. Each thread also has a copy of its own
 * for its row, and on hardware the two compete for counters. Their times show what happened:
 *   - both ran throughout: the total is the inherited count;
 *   - the threads' own counters displaced the inherited ones: the total is the sum of the two;
 *   - neither: the total is an estimate from all the time that was measured. */
#pragma once

#include <stddef.h>

#include "collect/counting/multiplex_scaling.h"

struct scaled_row {
    struct counter_value value;
    bool also_inherited; /* the inherited counters cover this thread too */
    double count;        /* the result: whole, or NAN if it never had a counter */
};

struct scaling_input {
    struct counter_value inherited;
    struct scaled_row *rows;
    size_t row_count;
    uint64_t ran_ns;  /* all threads' time on a CPU, by the clock; 0 if unknown */
    uint64_t skew_ns; /* how far apart in time the counters were read */
    bool software;    /* its copies never displace each other */
    bool unscaled;    /* time off the counter is time where the event does not exist */
};

struct scaled_total {
    double count; /* whole and at least the sum of the rows, or NAN */
    struct counter_value value;
};

/* `carry` belongs to the event and starts at 0. Rows are read last, so a row can run
 * ahead in one interval; the carry takes that back in the next. */
struct scaled_total scale_event_counts(const struct scaling_input *input, double *carry);
