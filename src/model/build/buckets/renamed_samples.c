#include "model/build/buckets/renamed_samples.h"

#include "model/storage/refcount.h"

enum {
    MAX_RENAMED = 1 << 18 /* in one interval */
};

static uint64_t key_of(uint32_t pid, uint32_t stack, uint64_t address)
{
    return hash_number(map_pair(pid, stack)) ^ address;
}

void renamed_samples_take(struct renamed_samples *renamed, const struct dictionary *dictionary,
                          const struct renamed_record *record)
{
    const uint32_t stack = dictionary_check(dictionary, DICTIONARY_STACKS, record->new_stack);
    if (stack && renamed->stacks.count < MAX_RENAMED)
        map_put(&renamed->stacks, key_of(record->pid, record->stack, record->address), stack);
}

static void rename_key(void *context, struct bucket_key *key)
{
    const struct renamed_samples *renamed = context;
    const uint64_t stack =
        map_get(&renamed->stacks, key_of((uint32_t)key->pid, key->stack, key->address));
    if (stack && key->kind == BUCKET_SAMPLE)
        key->stack = (uint32_t)stack;
}

size_t renamed_samples_apply(struct renamed_samples *renamed, struct bucket_table *open,
                             const struct bucket_block **closed)
{
    if (!renamed->stacks.count)
        return 0;
    vec_each (bucket, &open->buckets)
        rename_key(renamed, &bucket->key);
    const struct bucket_block *old = *closed;
    *closed = old ? bucket_chain_merge(old, rename_key, renamed) : NULL;
    refcount_release(old);
    renamed_samples_free(renamed);
    return *closed ? (*closed)->count : 0;
}

void renamed_samples_free(struct renamed_samples *renamed)
{
    map_free(&renamed->stacks);
}
