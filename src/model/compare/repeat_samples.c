#include "model/compare/repeat_samples.h"

#include "model/diagnose/wait_ranking.h"

struct cost_sums {
    uint64_t key;
    double open; /* in the run that is being added */
    double sum;
    double squares;
};

/* Whether the key is new, and so needs defining under `id`. */
static bool claim_id(struct repeat_samples *samples, enum dictionary_table table, uint64_t key,
                     uint32_t *id)
{
    const uint32_t next = dictionary_size(samples->dictionary, table);
    *id = (uint32_t)index_of_key(&samples->ids[table], key, next);
    return *id == next;
}

static uint32_t enter_function(struct repeat_samples *samples, const struct function *function)
{
    const struct module *module = function->module;
    struct module_record module_record = {0, module->path, module->build_id, module->kernel};
    if (claim_id(samples, DICTIONARY_MODULES, hash_text(module->path), &module_record.id))
        dictionary_add_module(samples->dictionary, &module_record);
    struct function_record record = {0,
                                     module_record.id,
                                     function->name,
                                     function->start,
                                     function->inlined,
                                     function->nameless,
                                     function->file,
                                     function->line,
                                     function->language};
    /* Code without a build-id, such as a JIT's, lies somewhere else in each run. */
    const uint64_t place = *module->build_id ? function->start : 0;
    const uint64_t key = hash_text(function->name) ^
                         hash_number(hash_text(function->file) + function->line) ^
                         hash_number(hash_number(map_pair(record.module, record.inlined)) ^ place);
    if (claim_id(samples, DICTIONARY_FUNCTIONS, key, &record.id))
        dictionary_add_function(samples->dictionary, &record);
    return record.id;
}

static uint32_t enter_stack(struct repeat_samples *samples, const struct snapshot *run,
                            uint32_t stack)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const size_t depth = stack_frames(run, stack, frames);
    struct stack_record record = {0};
    for (size_t i = 0; i < depth; i++) {
        record.caller = record.id;
        record.function = enter_function(samples, frames[i]);
        if (claim_id(samples, DICTIONARY_STACKS, map_pair(record.caller, record.function),
                     &record.id))
            dictionary_add_stack(samples->dictionary, &record);
    }
    return dictionary_check(samples->dictionary, DICTIONARY_STACKS, record.id);
}

static uint32_t enter_object(struct repeat_samples *samples, const struct accessed_object *object)
{
    struct object_record record = {0, object->kind, object->name, object->module};
    const uint64_t key = hash_number(hash_text(object->name)) ^ hash_text(object->module);
    if (claim_id(samples, DICTIONARY_OBJECTS, key, &record.id))
        dictionary_add_object(samples->dictionary, &record);
    return dictionary_check(samples->dictionary, DICTIONARY_OBJECTS, record.id);
}

static uint16_t enter_label(struct repeat_samples *samples, const struct sample_scan *scan,
                            uint32_t label)
{
    return (uint16_t)dictionary_add_label(samples->dictionary,
                                          dictionary_label(scan->dictionary, label));
}

void repeat_samples_add(struct repeat_samples *samples, const struct snapshot *run,
                        struct sample_scan scan, uint32_t serial, const struct map *thread_ids)
{
    while (scan_next(&scan)) {
        struct bucket bucket = *scan.bucket;
        struct bucket_key *key = &bucket.key;
        key->address = 0;
        key->pid = 0;
        key->thread = (uint32_t)map_get(thread_ids, key->thread);
        key->stack = enter_stack(samples, run, key->stack);
        key->name = enter_label(samples, &scan, key->name);
        key->source = enter_label(samples, &scan, key->source);
        if (key->kind == BUCKET_SAMPLE)
            key->subject = serial;
        else if (key->kind == BUCKET_ACCESS)
            key->subject = enter_object(samples, dictionary_object(scan.dictionary, key->subject));
        bucket_table_add(&samples->buckets, &bucket);
    }
}

static void add_cost(struct repeat_samples *samples, uint64_t key, double cost)
{
    vec_find_or_add(&samples->costs, &samples->cost_index, key, (struct cost_sums){.key = key})
        ->open += cost;
}

void repeat_samples_add_costs(struct repeat_samples *samples, const struct snapshot *run)
{
    const struct query query = {.window = WINDOW_TOTAL};
    for (struct sample_scan scan = scan_source(run, &query); run->leading && scan_next(&scan);) {
        const double *scale = storage_of(run)->samplings[run->leading - run->events].scale;
        const struct function *owner = dictionary_owner(scan.dictionary, scan.bucket->key.stack);
        add_cost(samples, enter_function(samples, owner), scan.weight * scale[WINDOW_TOTAL]);
    }
    struct stack_table waits = waits_of(run, &query, STACKS_MERGED);
    for (size_t i = 0; i < waits.count; i++) {
        const struct wait_site site = wait_site_of(run, waits.rows[i].stack);
        add_cost(samples, wait_site_place(&site, waits.rows[i].reason), waits.rows[i].weight);
    }
    stack_table_free(&waits);
    vec_each (cost, &samples->costs)
        *cost = (struct cost_sums){cost->key, 0, cost->sum + cost->open,
                                   cost->squares + cost->open * cost->open};
}

void repeat_samples_publish(const struct repeat_samples *samples, uint32_t runs,
                            struct snapshot_storage *storage)
{
    struct bucket_table means = {0};
    vec_each (sum, &samples->buckets.buckets) {
        struct bucket bucket = *sum;
        bucket.weight /= runs;
        bucket.count /= runs;
        bucket.squares /= (double)runs * runs;
        bucket_table_add(&means, &bucket);
    }
    storage_set_samples(storage, samples->dictionary, bucket_block_create(&means, NULL, 1));
    refcount_release(storage->buckets);
    vec_each (cost, &samples->costs) {
        const double stddev = sqrt((cost->squares - cost->sum * cost->sum / runs) / (runs - 1));
        if (stddev >= 1)
            map_put(&storage->cost_stddevs, cost->key, (uint64_t)fmin(stddev, 0x1p63));
    }
}

void repeat_samples_free(struct repeat_samples *samples)
{
    refcount_release(samples->dictionary);
    for (size_t i = 0; i < DICTIONARY_TABLES; i++)
        map_free(&samples->ids[i]);
    bucket_table_free(&samples->buckets);
    vec_free(&samples->costs);
    map_free(&samples->cost_index);
}
