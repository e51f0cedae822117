/* The counts of an event that its sampler counts.
 *
 * The total is read from the sampler. So is a thread's row while that thread has it to itself. Any
 * other row comes from the thread's own counter, where counters are idle anyway, or else from the
 * periods of its samples. */
#pragma once

#include "collect/counting/count_matrix.h"
#include "collect/rings/ring_dispatch.h"

/* The set that counts the event in this interval, or NULL. */
const struct event_set *counting_sampler(const struct event_sets *sets, const struct event *event);

/* Gives what a sampler counted the enabled time of its clock, since one that loses its counter
 * stops its own. `skew_ns` is how far apart the two were read. */
struct counter_value sampler_value_over(struct counter_value value, uint64_t clock_ns,
                                        uint64_t skew_ns);

struct sampled_threads {
    const struct dispatcher *dispatcher;
    struct thread *const *threads; /* one for each row of the matrix */
    size_t count;
    uint64_t skew_ns;
    bool partial;
};

/* Fills one column, after the clock's. `carry` is as for scale_event_counts. */
void count_sampled(struct count_matrix *matrix, size_t column, const struct event_set *sampler,
                   const struct sampled_threads *rows, double *carry);

/* Hands what a closed sampler counted in this interval to the one that replaces it. Threads' rows
 * are scaled for that time instead. */
void sampler_carry_over(struct event_sets *sets, const struct event_set *retired);
