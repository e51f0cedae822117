/* Arithmetic on counts and times. */
#pragma once

#include <stdint.h>

/* a - b, or 0 if b is the larger. */
static inline uint64_t saturating_sub(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}
