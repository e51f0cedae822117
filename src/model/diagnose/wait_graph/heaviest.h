/* Sums weights by key, and follows which is heaviest. A zeroed one is empty. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct heaviest {
    struct map index;
    VEC(double) weights;
    double best_weight;
    const void *best;
};

void heaviest_add(struct heaviest *heaviest, uint64_t key, const void *candidate, double weight);
/* The candidate is its own key. */
void heaviest_add_item(struct heaviest *heaviest, const void *candidate, double weight);
/* Frees the sums, and returns the winner if it has at least this weight. */
const void *heaviest_take(struct heaviest *heaviest, double least);
