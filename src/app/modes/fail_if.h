/* --fail-if: all the gates of a run, and the exit status that follows from them. */
#pragma once

#include "app/options/options.h"
#include "model/gates/fail_condition.h"

enum {
    EXIT_GATE_FAILED = 3
};

/* A zeroed one has no gates. */
struct fail_if {
    VEC(struct fail_condition *) gates;
};

bool fail_if_init(struct fail_if *fail_if, const struct options *options, struct error *err);
void fail_if_free(struct fail_if *fail_if);

/* Judges the diff, or without one the summary, and says why each failed gate failed. Without
 * either, or if they rest on a failed run or on part of one, nothing passes. Returns 0,
 * EXIT_GATE_FAILED, or the status of an error for a name that means nothing. */
int fail_if_judge(const struct fail_if *fail_if, const struct snapshot *summary,
                  const struct diff *diff, bool incomplete);
