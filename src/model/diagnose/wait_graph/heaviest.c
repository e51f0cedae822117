#include "model/diagnose/wait_graph/heaviest.h"

#include "model/storage/sample_scan.h"

void heaviest_add(struct heaviest *heaviest, uint64_t key, const void *candidate, double weight)
{
    double *sum = vec_find_or_add(&heaviest->weights, &heaviest->index, key, 0);
    *sum += weight;
    if (*sum > heaviest->best_weight) {
        heaviest->best_weight = *sum;
        heaviest->best = candidate;
    }
}

void heaviest_add_item(struct heaviest *heaviest, const void *candidate, double weight)
{
    heaviest_add(heaviest, (uintptr_t)candidate, candidate, weight);
}

const void *heaviest_take(struct heaviest *heaviest, double least)
{
    map_free(&heaviest->index);
    vec_free(&heaviest->weights);
    return heaviest->best_weight >= least ? heaviest->best : NULL;
}
