/* The two sides of a diff, and the test of whether a figure differs between them. */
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

/* What diff_runs compared. */
static inline struct comparison diff_comparison(const struct diff *diff)
{
    return (struct comparison){
        {diff->before, diff->after}, {.window = WINDOW_TOTAL}, SPAN_TOTAL, diff->per_second};
}

/* Whether so many samples were lost or dropped that functions look cheaper than they were. */
bool diff_misses_samples(const struct snapshot *snapshot, enum span span);

/* Sets the row's figures, and whether they differ by more than their errors explain. A row that
 * is already marked as partial is never significant. */
void diff_set_change(struct diff_row *row, struct estimate before, struct estimate after);

/* Few runs measure their own spread badly, so this widens it much as Student's t does. */
double error_of_mean(double stddev, uint32_t runs);
