/* Repeated runs of one command, as means and spreads. */
#pragma once

#include "model/snapshot.h"

struct repeat;

struct repeat *repeat_create(void);
void repeat_destroy(struct repeat *repeat);

/* Takes in one run's summary, and keeps only the first. */
void repeat_add(struct repeat *repeat, const struct snapshot *summary);

/* A summary like any other, whose figures are means, with `runs` and each `stddev` set. Threads
 * are matched by name, and carry the ids of the first run that had them. The exit code is the first
 * that was not 0. The caller releases it. NULL before any run. */
const struct snapshot *repeat_summary(const struct repeat *repeat);
