/* The formulas of --fail-if, which fail a run when they are true, may be true within the margins
 * of their figures, or cannot be measured in full. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "model/compare/diff.h"
#include "model/gates/function_finder.h"

struct fail_condition;

/* Over a diff every name must start with "old.", "new." or "significant.", and over a summary none
 * may. */
struct fail_condition *fail_condition_parse(const char *formula, bool over_diff, struct error *err);
void fail_condition_free(struct fail_condition *condition);
/* Gives each name a second spelling, for runs that lack the first. `respell` returns one for the
 * condition to free, or NULL. Call it at most once. */
void fail_condition_respell(struct fail_condition *condition, char *(*respell)(const char *name));
/* A function without samples counts as 0 only if it is known to exist: from the other run of a
 * diff, or from this finder. */
void fail_condition_set_finder(struct fail_condition *condition, struct function_finder finder);

/* False for a name that means nothing: it is in no run, has no second spelling, and is no built-in
 * metric. One of `diff` and `summary` is NULL. */
bool fail_condition_check_names(const struct fail_condition *condition, const struct diff *diff,
                                const struct snapshot *summary, bool (*is_metric)(const char *name),
                                struct error *err);

/* True if it passes. It adds one line to `why`, without a newline: the values if it fails, and any
 * caveat if it passes. */
bool fail_condition_passes(const struct fail_condition *condition, const struct snapshot *summary,
                           struct buffer *why);
bool fail_condition_passes_diff(const struct fail_condition *condition, const struct diff *diff,
                                struct buffer *why);
