/* --fail-if: all the gates of a run, and the exit status that follows from them. */
#pragma once

#include "app/options/options.h"
#include "model/compare/fail_condition.h"

enum {
    EXIT_GATE_FAILED = 3
};

/* A zeroed one has no gates. */
struct verdict {
    VEC(struct fail_condition *) gates;
};

bool verdict_init(struct verdict *verdict, const struct options *options, struct error *err);
void verdict_free(struct verdict *verdict);

/* Judges the diff, or without one the summary, and says why each failed gate failed. Without
 * either, or if they rest on a failed run or on part of one, nothing passes. Returns 0 or
 * EXIT_GATE_FAILED. */
int verdict_reach(const struct verdict *verdict, const struct snapshot *summary,
                  const struct diff *diff, bool incomplete);
