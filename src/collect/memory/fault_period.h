/* How many page faults one sample stands for. The period follows the target's rate of faults, so
 * that a slow leak is seen fault by fault and a storm of them costs little. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is ready. */
struct fault_period {
    int step;          /* from the first period */
    unsigned raises;   /* each doubles the wait before the period is lowered again */
    uint64_t since_ns; /* 0 starts a new count */
    uint64_t samples;  /* since then; the caller adds to it */
};

uint32_t fault_period_now(const struct fault_period *period);
/* Returns whether the period changed. */
bool fault_period_review(struct fault_period *period, uint64_t now);
