/* The samples of repeated runs, summed. Each run numbers its names anew, so they are entered again
 * by their text. */
#pragma once

#include "model/storage/sample_scan.h"

struct cost_sums;

/* Set `dictionary`, which it then owns, and leave the rest zeroed. */
struct repeat_samples {
    struct dictionary *dictionary;
    struct map ids[DICTIONARY_TABLES];
    struct bucket_table buckets;
    VEC(struct cost_sums) costs; /* of each function and each place of waiting */
    struct map cost_index;
};

/* Samples become those of the event with this serial number, and `thread_ids` renumbers threads.
 * Addresses differ from run to run, and are dropped. */
void repeat_samples_add(struct repeat_samples *samples, const struct snapshot *run,
                        struct sample_scan scan, uint32_t serial, const struct map *thread_ids);
/* Notes what each function and wait cost in one run, for the spread between the runs. */
void repeat_samples_add_costs(struct repeat_samples *samples, const struct snapshot *run);
/* Gives the storage the means and the spreads. */
void repeat_samples_publish(const struct repeat_samples *samples, uint32_t runs,
                            struct snapshot_storage *storage);
void repeat_samples_free(struct repeat_samples *samples);
