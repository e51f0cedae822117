/* Stores system calls as buckets, one for each figure that is known. In their keys, `subject` and
 * `address` are the labels of the call and its object, `source` says which figure it is, and
 * `shallow` that it is an estimate. */
#pragma once

#include "model/storage/dictionary.h"
#include "model/storage/sample_buckets.h"

/* `key` has the thread filled in. */
void syscall_buckets_add(struct bucket_table *table, struct dictionary *dictionary,
                         struct bucket_key key, const struct syscall_record *record);
