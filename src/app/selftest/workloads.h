/* Small pieces of work whose effect on the counters is known. They run in a child process, which
 * repeats a step until enough CPU time has passed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    LOOP_INSTRUCTIONS = 4, /* in each round of workload_loop, of which one is a taken branch */
    HEAVY_PERCENT = 75,
};

struct workload_state {
    uint64_t random;
    size_t bytes; /* of the working set: a power of two */
    char *memory;
};

struct workload {
    /* Runs before measuring starts, or is NULL. */
    bool (*prepare)(struct workload_state *state, struct error *err);
    /* Returns how many units of work it did. */
    uint64_t (*step)(struct workload_state *state);
};

/* Each comment names the unit. */
extern const struct workload workload_loop;        /* rounds; it needs workload_loop_is_exact */
extern const struct workload workload_predictable; /* branches that always go the same way */
extern const struct workload workload_random;      /* branches that go either way */
extern const struct workload workload_chase;       /* loads from all over the working set */
extern const struct workload workload_split;  /* rounds, HEAVY_PERCENT of them in one function */
extern const struct workload workload_faults; /* first touches of a page */
extern const struct workload workload_sleeps; /* sleeps */

/* Whether the loop is written in this architecture's own instructions. */
extern const bool workload_loop_is_exact;

/* Where the two functions of workload_split start in perftop's file, which may have no names. */
uint64_t workload_heavy_start(void);
uint64_t workload_light_start(void);
