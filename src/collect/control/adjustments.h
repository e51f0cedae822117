/* Changes that perftop makes by itself between ticks, as it learns about the target. None closes
 * the interval, so intervals keep the length that was asked for. Those that return a time say when
 * to call them again, or 0. */
#pragma once

#include "collect/control/intervals.h"
#include "collect/memory/process_sizes.h"

/* Samples what a language runtime needs, once one is found in the target. */
void adjust_to_runtimes(struct active_plan *active, const struct intervals *intervals);
/* Gives the samplers the rate and the wake-ups that the overhead budget asks for. */
uint64_t adjust_to_budget(struct active_plan *active);
/* Watches the processes' sizes, and suits the period of fault samples to the fault rate. */
uint64_t adjust_to_memory(struct active_plan *active, struct process_sizes *sizes);
/* Turns automatic evidence on and off. */
uint64_t adjust_to_signs(struct active_plan *active, const struct intervals *intervals);
