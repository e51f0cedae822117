/* A count with its enabled and running times, and its scaling when it was multiplexed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct counter_value {
    uint64_t raw;
    uint64_t enabled;
    uint64_t running;
};

void counter_value_add(struct counter_value *sum, struct counter_value more);
/* Joins the values of one event on two core types, which were enabled for the same time. */
void counter_value_join(struct counter_value *whole, struct counter_value part);
bool counter_value_whole(struct counter_value value);
/* The estimate for the whole enabled time. NAN if it was enabled and never ran. */
double counter_value_scaled(struct counter_value value);
