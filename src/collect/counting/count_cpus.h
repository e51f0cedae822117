/* Closes an interval for a target made of CPUs. Each CPU's counts are read; each thread's are
 * estimated from its samples. */
#pragma once

#include "collect/emit_plan.h"
#include "collect/rings/ring_dispatch.h"
#include "collect/tasks/cpus.h"

/* Discards what was counted so far. */
void count_cpus_start(struct cpus *cpus);

/* Fills in the tick's thread figures. */
void count_cpus(struct cpus *cpus, struct dispatcher *dispatcher,
                const struct emitted_plan *emitted, struct tick_record *tick);
