/* Closes an interval for a target made of CPUs. Each CPU's counts are read; each thread's are
 * estimated from its samples. */
#pragma once

#include "collect/emit_plan.h"
#include "collect/tasks/cpus.h"

/* Starts measuring, and discards what was counted so far. */
void count_cpus_start(struct cpus *cpus, struct watch *watch);

/* Fills in the tick's thread figures. */
void count_cpus(struct cpus *cpus, struct watch *watch, const struct declared *declared,
                struct tick_record *tick);
