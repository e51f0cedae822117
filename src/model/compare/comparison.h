/* What the parts of a diff share. Private to the model. */
#pragma once

#include "model/compare/diff.h"

/* One run has no spread of its own, so it is given the relative noise that is usual for its kind
 * of figure. A change is then significant from about 15% for what depends on timing, and from 1%
 * for work done. */
#define TIMING_NOISE 0.035
#define WORK_NOISE 0.0025

struct estimate {
    double value;
    double error; /* the standard error */
};

struct comparison {
    const struct snapshot *sides[2];
    struct query query;
    enum span span;
    bool per_second;
};

/* Whether so many samples were lost or dropped that functions look cheaper than they were. */
bool diff_misses_samples(const struct snapshot *snapshot, enum span span);

/* Sets the row's figures, and whether they differ by more than their errors explain. */
void diff_set_change(struct diff_row *row, struct estimate before, struct estimate after);

struct diff_rows diff_times(const struct comparison *comparison);
struct diff_rows diff_events(const struct comparison *comparison);
struct diff_rows diff_metrics(const struct comparison *comparison);
struct diff_rows diff_symbols(const struct comparison *comparison);
struct diff_rows diff_waits(const struct comparison *comparison);
