#include "model/storage/sample_buckets.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "model/storage/refcount.h"

enum {
    MAX_CHAIN_LENGTH = 256,
    MIN_CHAIN_BUCKETS = 2048, /* a shorter chain is cheaper to read than to merge */
    MAX_TABLE_BUCKETS = 1 << 21,
    MAGNITUDES = 64,
};

static uint64_t hash_key(const struct bucket_key *key)
{
    uint64_t words[sizeof(*key) / sizeof(uint64_t)];
    memcpy(words, key, sizeof(words));
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash = hash_number(hash ^ words[i]);
    return hash;
}

/* Holds the bucket's position plus one, or 0 where it belongs. */
static uint32_t *find_slot(const struct bucket_table *table, const struct bucket_key *key)
{
    const size_t mask = table->index_size - 1;
    size_t at = hash_key(key) & mask;
    while (table->index[at] &&
           memcmp(&table->buckets.items[table->index[at] - 1].key, key, sizeof(*key)) != 0)
        at = (at + 1) & mask;
    return &table->index[at];
}

static void grow_index(struct bucket_table *table)
{
    free(table->index);
    table->index_size = table->index_size ? table->index_size * 2 : 64;
    table->index = xcalloc(table->index_size, sizeof(*table->index));
    for (uint32_t i = 0; i < table->buckets.count; i++)
        *find_slot(table, &table->buckets.items[i].key) = i + 1;
}

void bucket_table_add(struct bucket_table *table, const struct bucket *bucket)
{
    if (table->buckets.count * 2 >= table->index_size)
        grow_index(table);
    struct bucket_key key = bucket->key;
    uint32_t *slot = find_slot(table, &key);
    if (!*slot && table->buckets.count >= MAX_TABLE_BUCKETS) {
        key = (struct bucket_key){.kind = key.kind, .subject = key.subject};
        slot = find_slot(table, &key);
    }
    const size_t at = *slot ? *slot - 1 : table->buckets.count;
    if (at >= table->buckets.count)
        vec_push(&table->buckets, (struct bucket){.key = key});
    *slot = (uint32_t)at + 1;
    struct bucket *sum = &table->buckets.items[at];
    sum->weight += bucket->weight;
    sum->count += bucket->count;
    sum->squares += bucket->squares;
    sum->recent_squares += bucket->recent_squares;
    sum->recent_weight += bucket->recent_weight;
    sum->recent_count += bucket->recent_count;
    sum->latency += bucket->latency;
    sum->timed += bucket->timed;
    sum->longest = fmaxf(sum->longest, bucket->longest);
}

void bucket_table_free(struct bucket_table *table)
{
    vec_free(&table->buckets);
    free(table->index);
    *table = (struct bucket_table){0};
}

static void finish_block(void *object)
{
    struct bucket_block *block = object;
    free(block->buckets);
    refcount_release(block->previous);
}

const struct bucket_block *bucket_block_create(struct bucket_table *table,
                                               const struct bucket_block *previous, double decay)
{
    struct bucket_block *block = refcount_create(sizeof(*block), finish_block);
    const size_t count = table->buckets.count;
    *block = (struct bucket_block){
        .previous = previous, .count = count, .decay = decay, .first_buckets = count};
    if (previous) {
        block->chain_length = previous->chain_length + 1;
        block->chain_buckets = previous->chain_buckets + count;
        block->first_buckets = previous->first_buckets;
    }
    if (count) {
        block->buckets = xreallocarray(table->buckets.items, count, sizeof(struct bucket));
        table->buckets.items = NULL;
    }
    bucket_table_free(table);
    return block;
}

bool bucket_chain_is_long(const struct bucket_block *newest)
{
    return newest->chain_length >= MAX_CHAIN_LENGTH ||
           (newest->chain_buckets > MIN_CHAIN_BUCKETS &&
            newest->chain_buckets > newest->first_buckets);
}

/* What buckets give up, in this order, when there are too many. Stacks are always kept. */
enum key_detail {
    DETAIL_ADDRESS,
    DETAIL_THREAD,
    DETAIL_NAME,
    DETAIL_COUNT,
};

/* How many buckets may keep each detail. */
static const size_t limits[DETAIL_COUNT] = {1 << 15, 1 << 18, 1 << 18};

/* Returns whether the key had the detail. */
static bool drop_detail(struct bucket_key *key, enum key_detail detail)
{
    const struct bucket_key before = *key;
    if (detail == DETAIL_ADDRESS)
        key->address = 0;
    else if (detail == DETAIL_THREAD)
        key->thread = 0;
    else if (!key->thread && key->name)
        key->pid = key->name = 0;
    return memcmp(key, &before, sizeof(before)) != 0;
}

static size_t magnitude(const struct bucket *bucket)
{
    return bucket->count < 2 ? 0 : (size_t)fmin(log2(bucket->count), MAGNITUDES - 1);
}

/* Takes the detail from the buckets with the fewest samples, until the limit holds. */
static void coarsen(struct bucket_table *table, enum key_detail detail)
{
    if (table->buckets.count <= limits[detail])
        return;
    size_t to_drop[MAGNITUDES] = {0};
    vec_each (bucket, &table->buckets) {
        struct bucket_key key = bucket->key;
        to_drop[magnitude(bucket)] += drop_detail(&key, detail);
    }
    size_t room = limits[detail];
    for (size_t i = MAGNITUDES; i-- > 0;) {
        const size_t kept = to_drop[i] < room ? to_drop[i] : room;
        to_drop[i] -= kept;
        room -= kept;
    }
    if (room)
        return;
    /* The buckets are summed again in place: the write position never passes the read position. */
    const size_t count = table->buckets.count;
    table->buckets.count = 0;
    memset(table->index, 0, table->index_size * sizeof(*table->index));
    for (size_t i = 0; i < count; i++) {
        struct bucket bucket = table->buckets.items[i];
        size_t *left = &to_drop[magnitude(&bucket)];
        if (*left && drop_detail(&bucket.key, detail))
            --*left;
        bucket_table_add(table, &bucket);
    }
}

const struct bucket_block *bucket_chain_merge(const struct bucket_block *newest,
                                              void (*fold)(void *context, struct bucket_key *key),
                                              void *context)
{
    struct bucket_table table = {0};
    double factor = 1;
    for (const struct bucket_block *block = newest; block; block = block->previous) {
        for (size_t i = 0; i < block->count; i++) {
            struct bucket bucket = block->buckets[i];
            bucket.recent_weight = (float)(bucket.recent_weight * factor);
            bucket.recent_count = (float)(bucket.recent_count * factor);
            bucket.recent_squares = (float)(bucket.recent_squares * factor * factor);
            fold(context, &bucket.key);
            bucket_table_add(&table, &bucket);
        }
        factor *= block->decay;
    }
    for (enum key_detail detail = 0; detail < DETAIL_COUNT; detail++)
        coarsen(&table, detail);
    return bucket_block_create(&table, NULL, 1);
}
