#include "model/storage/sample_buckets.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "model/storage/refcount.h"

enum {
    MAX_CHAIN_LENGTH = 256,
    MIN_CHAIN_CELLS = 2048, /* a shorter chain is cheaper to read than to merge */
    MAX_TABLE_CELLS = 1 << 21,
    MAGNITUDES = 64,
};

static uint64_t hash_key(const struct cell_key *key)
{
    uint64_t words[sizeof(*key) / sizeof(uint64_t)];
    memcpy(words, key, sizeof(words));
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash = hash_number(hash ^ words[i]);
    return hash;
}

/* Holds the cell's position plus one, or 0 where it belongs. */
static uint32_t *find_slot(const struct cell_table *table, const struct cell_key *key)
{
    const size_t mask = table->index_size - 1;
    size_t at = hash_key(key) & mask;
    while (table->index[at] &&
           memcmp(&table->cells.items[table->index[at] - 1].key, key, sizeof(*key)) != 0)
        at = (at + 1) & mask;
    return &table->index[at];
}

static void grow_index(struct cell_table *table)
{
    free(table->index);
    table->index_size = table->index_size ? table->index_size * 2 : 64;
    table->index = xcalloc(table->index_size, sizeof(*table->index));
    for (uint32_t i = 0; i < table->cells.count; i++)
        *find_slot(table, &table->cells.items[i].key) = i + 1;
}

void cell_table_add(struct cell_table *table, const struct cell *cell)
{
    if (table->cells.count * 2 >= table->index_size)
        grow_index(table);
    struct cell_key key = cell->key;
    uint32_t *slot = find_slot(table, &key);
    if (!*slot && table->cells.count >= MAX_TABLE_CELLS) {
        key = (struct cell_key){.kind = key.kind, .subject = key.subject};
        slot = find_slot(table, &key);
    }
    const size_t at = *slot ? *slot - 1 : table->cells.count;
    if (at >= table->cells.count)
        vec_push(&table->cells, (struct cell){.key = key});
    *slot = (uint32_t)at + 1;
    struct cell *sum = &table->cells.items[at];
    sum->weight += cell->weight;
    sum->count += cell->count;
    sum->recent_weight += cell->recent_weight;
    sum->recent_count += cell->recent_count;
    sum->latency += cell->latency;
    sum->timed += cell->timed;
}

void cell_table_free(struct cell_table *table)
{
    vec_free(&table->cells);
    free(table->index);
    *table = (struct cell_table){0};
}

static void finish_block(void *object)
{
    struct cell_block *block = object;
    free(block->cells);
    shared_release(block->previous);
}

const struct cell_block *cell_block_create(struct cell_table *table,
                                           const struct cell_block *previous, double decay)
{
    struct cell_block *block = shared_create(sizeof(*block), finish_block);
    const size_t count = table->cells.count;
    *block = (struct cell_block){
        .previous = previous, .count = count, .decay = decay, .first_cells = count};
    if (previous) {
        block->chain_length = previous->chain_length + 1;
        block->chain_cells = previous->chain_cells + count;
        block->first_cells = previous->first_cells;
    }
    if (count) {
        block->cells = xreallocarray(table->cells.items, count, sizeof(struct cell));
        table->cells.items = NULL;
    }
    cell_table_free(table);
    return block;
}

bool cell_chain_is_long(const struct cell_block *newest)
{
    return newest->chain_length >= MAX_CHAIN_LENGTH ||
           (newest->chain_cells > MIN_CHAIN_CELLS && newest->chain_cells > newest->first_cells);
}

/* Each of these takes one detail from a key, and says whether it had it. */
static bool drop_address(struct cell_key *key)
{
    const bool had = key->address != 0;
    key->address = 0;
    return had;
}

static bool drop_thread(struct cell_key *key)
{
    const bool had = key->thread != 0;
    key->thread = 0;
    return had;
}

static bool drop_name(struct cell_key *key)
{
    if (key->thread || !key->name)
        return false;
    key->name = 0;
    key->pid = 0;
    return true;
}

/* How many cells may keep each detail. Stacks are always kept. */
static const struct detail {
    bool (*drop)(struct cell_key *key);
    size_t limit;
} details[] = {
    {drop_address, 1 << 15},
    {drop_thread, 1 << 18},
    {drop_name, 1 << 18},
};

static size_t magnitude(const struct cell *cell)
{
    return cell->count < 2 ? 0 : (size_t)fmin(log2(cell->count), MAGNITUDES - 1);
}

/* Takes the detail from the cells with the fewest samples, until the limit holds. */
static void coarsen(struct cell_table *table, const struct detail *detail)
{
    if (table->cells.count <= detail->limit)
        return;
    size_t to_drop[MAGNITUDES] = {0};
    vec_each (cell, &table->cells) {
        struct cell_key key = cell->key;
        to_drop[magnitude(cell)] += detail->drop(&key);
    }
    size_t room = detail->limit;
    for (size_t i = MAGNITUDES; i-- > 0;) {
        const size_t kept = to_drop[i] < room ? to_drop[i] : room;
        to_drop[i] -= kept;
        room -= kept;
    }
    if (room)
        return;
    /* The cells are summed again in place: the write position never passes the read position. */
    const size_t count = table->cells.count;
    table->cells.count = 0;
    memset(table->index, 0, table->index_size * sizeof(*table->index));
    for (size_t i = 0; i < count; i++) {
        struct cell cell = table->cells.items[i];
        size_t *left = &to_drop[magnitude(&cell)];
        if (*left && detail->drop(&cell.key))
            --*left;
        cell_table_add(table, &cell);
    }
}

const struct cell_block *cell_chain_merge(const struct cell_block *newest,
                                          void (*fold)(void *context, struct cell_key *key),
                                          void *context)
{
    struct cell_table table = {0};
    double factor = 1;
    for (const struct cell_block *block = newest; block; block = block->previous) {
        for (size_t i = 0; i < block->count; i++) {
            struct cell cell = block->cells[i];
            cell.recent_weight = (float)(cell.recent_weight * factor);
            cell.recent_count = (float)(cell.recent_count * factor);
            fold(context, &cell.key);
            cell_table_add(&table, &cell);
        }
        factor *= block->decay;
    }
    for (size_t i = 0; i < COUNT_OF(details); i++)
        coarsen(&table, &details[i]);
    return cell_block_create(&table, NULL, 1);
}
