/* The samples of repeated runs, summed. Each run numbers its names anew, so they are entered again
 * by their text. Private to the model. */
#pragma once

#include "model/storage/sample_scan.h"

/* Set `dictionary`, which it then owns, and leave the rest zeroed. */
struct blend {
    struct dictionary *dictionary;
    struct map ids[DICTIONARY_TABLES];
    struct cell_table cells;
};

/* Samples become those of the event with this serial number, and `thread_ids` renumbers threads.
 * Addresses differ from run to run, and are let go. */
void blend_add(struct blend *blend, const struct snapshot *run, struct scan scan, uint32_t serial,
               const struct map *thread_ids);
/* Gives the store the means. */
void blend_publish(const struct blend *blend, uint32_t runs, struct store *store);
void blend_free(struct blend *blend);
