/* The arithmetic of one event over one interval: from raw readings to rows and a total.
 *
 * Inherited counters hold whole families of threads. Each thread's row has a copy of its own, and
 * on hardware the two compete for counters. Their times show which of these happened:
 *   - both ran throughout: the total is the families' count;
 *   - the rows displaced the families' counters: the total is the sum of the two;
 *   - neither: the total is an estimate from all the time that was measured. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct reading {
    uint64_t raw;
    uint64_t enabled;
    uint64_t running;
};

struct tally_row {
    struct reading reading;
    bool in_family; /* the families' counters cover this thread too */
    double count;   /* the result: whole, or NAN if it never had a counter */
};

struct tally {
    struct reading families;
    struct tally_row *rows;
    size_t row_count;
    uint64_t ran_ns;  /* all threads' time on a CPU, by the clock; 0 if unknown */
    uint64_t skew_ns; /* how far apart in time the readings were taken */
    bool software;    /* its copies never displace each other */
    bool unscaled;    /* time off the counter is time where the event does not exist */
};

struct tally_total {
    double count; /* whole and at least the sum of the rows, or NAN */
    struct reading reading;
};

void reading_add(struct reading *sum, struct reading more);
/* Joins the readings of one event on two core types, which were enabled for the same time. */
void reading_join_part(struct reading *whole, struct reading part);
/* NAN if it was enabled and never ran. */
double reading_scaled(struct reading reading);

/* `carry` belongs to the event and starts at 0. Rows are read after families, so a row can run
 * ahead in one interval; the carry takes that back in the next. */
struct tally_total tally_event(const struct tally *tally, double *carry);
