/* What one check of the self-test found. */
#pragma once

#include "base/error.h"

enum check_verdict {
    CHECK_RIGHT,
    CHECK_WRONG,
    CHECK_UNAVAILABLE,
    CHECK_VERDICT_COUNT,
};

struct check_outcome {
    enum check_verdict verdict;
    char expected[64];
    char measured[64];
    char note[sizeof(struct error)]; /* why it is unavailable, or what is wrong; may be empty */
};

/* Right if `measured` is from `least` to `most`. Both are shown as whole numbers. */
struct check_outcome outcome_of_count(double measured, double least, double most);
/* The same for a count that may differ from `truth` by the share `tolerance`. */
struct check_outcome outcome_of_estimate(double measured, double truth, double tolerance);
/* As outcome_of_count, with decimals and a unit. */
struct check_outcome outcome_of_figure(double measured, double least, double most, int decimals,
                                       const char *unit);
struct check_outcome outcome_unavailable(const char *reason, ...) PRINTF_LIKE(1, 2);
/* Unavailable, with the cause and the remedy. */
struct check_outcome outcome_of_error(const struct error *err);
