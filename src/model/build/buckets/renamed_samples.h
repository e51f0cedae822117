/* Moves samples to the stacks that RENAMED records give them, as the interval closes. */
#pragma once

#include "base/map.h"
#include "model/storage/dictionary.h"
#include "model/storage/sample_buckets.h"

/* A zeroed one is empty. */
struct renamed_samples {
    struct map stacks; /* the hash of a pid, a stack and an address, to the new stack */
};

void renamed_samples_take(struct renamed_samples *renamed, const struct dictionary *dictionary,
                          const struct renamed_record *record);
/* Rewrites `open`, which then takes no more buckets, and replaces `*closed`, which may be NULL.
 * Returns how many buckets were made anew, and leaves `renamed` empty. */
size_t renamed_samples_apply(struct renamed_samples *renamed, struct bucket_table *open,
                             const struct bucket_block **closed);
void renamed_samples_free(struct renamed_samples *renamed);
