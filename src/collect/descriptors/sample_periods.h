/* Turns the frequency of a hardware sampler into a fixed period, calibrated from the counts.
 *
 * Left to find the period itself, the kernel starts each new thread at a period of 1, takes a burst
 * of samples before the thread has left the kernel, and then overshoots its whole life. */
#pragma once

#include "collect/descriptors/event_sets.h"
#include "collect/emit_plan.h"
#include "collect/tasks/tasks.h"

struct sample_period {
    uint32_t sampler; /* its id in the plan */
    uint64_t frequency;
    uint64_t least;
    uint64_t opened;  /* what threads that inherited it may still have; 0 in frequency mode */
    uint64_t current; /* what other threads have */
    double rate;      /* counts in a second of CPU time: the recent peak */
    uint32_t reopenings;
    uint64_t ticks; /* since it was opened */
};

struct sample_periods {
    VEC(struct sample_period) all;
    double cycle_rate; /* 0 until it has been measured */
    bool reopen;       /* a sampler gets its period only when the list is applied again */
};

/* Writes the periods into the list. A new sampler gets a first guess. */
void sample_periods_apply(struct sample_periods *periods, struct open_list *list,
                          struct event_sets *sets, const struct machine *machine);

/* The frequency that a sampler keeps to, by itself or by its period; otherwise 0. */
uint64_t sample_periods_frequency(const struct sample_periods *periods,
                                  const struct event_set_config *config);

/* Follows the counts of the interval that has just been emitted. `sampled` sums the periods of
 * its leading samples. */
void sample_periods_calibrate(struct sample_periods *periods, const struct event_sets *sets,
                              const struct emitted_plan *emitted, struct mode_split sampled);
