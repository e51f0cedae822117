#include "model/compare/repeat_samples.h"

#include "model/query/stacks.h"

/* Whether the key is new, and so needs defining under `id`. */
static bool claim_id(struct blend *blend, enum dictionary_table table, uint64_t key, uint32_t *id)
{
    const uint32_t next = dictionary_size(blend->dictionary, table);
    *id = (uint32_t)index_of_key(&blend->ids[table], key, next);
    return *id == next;
}

static uint32_t enter_function(struct blend *blend, const struct function *function)
{
    const struct module *module = function->module;
    struct module_record module_record = {0, module->path, module->build_id, module->kernel};
    if (claim_id(blend, DICTIONARY_MODULES, hash_text(module->path), &module_record.id))
        dictionary_add_module(blend->dictionary, &module_record);
    struct function_record record = {0,
                                     module_record.id,
                                     function->name,
                                     function->start,
                                     function->inlined,
                                     function->nameless};
    /* Code without a build-id, such as a JIT's, lies somewhere else in each run. */
    const uint64_t place = *module->build_id ? function->start : 0;
    const uint64_t key = hash_text(function->name) ^
                         hash_number(hash_number(map_pair(record.module, record.inlined)) ^ place);
    if (claim_id(blend, DICTIONARY_FUNCTIONS, key, &record.id))
        dictionary_add_function(blend->dictionary, &record);
    return record.id;
}

static uint32_t enter_stack(struct blend *blend, const struct snapshot *run, uint32_t stack)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const size_t depth = stack_frames(run, stack, frames);
    struct stack_record record = {0};
    for (size_t i = 0; i < depth; i++) {
        record.caller = record.id;
        record.function = enter_function(blend, frames[i]);
        if (claim_id(blend, DICTIONARY_STACKS, map_pair(record.caller, record.function),
                     &record.id))
            dictionary_add_stack(blend->dictionary, &record);
    }
    return dictionary_check(blend->dictionary, DICTIONARY_STACKS, record.id);
}

static uint32_t enter_object(struct blend *blend, const struct data_object *object)
{
    struct object_record record = {0, object->kind, object->name, object->module};
    const uint64_t key = hash_number(hash_text(object->name)) ^ hash_text(object->module);
    if (claim_id(blend, DICTIONARY_OBJECTS, key, &record.id))
        dictionary_add_object(blend->dictionary, &record);
    return dictionary_check(blend->dictionary, DICTIONARY_OBJECTS, record.id);
}

static uint16_t enter_label(struct blend *blend, const struct scan *scan, uint32_t label)
{
    return (uint16_t)dictionary_add_label(blend->dictionary,
                                          dictionary_label(scan->dictionary, label));
}

void blend_add(struct blend *blend, const struct snapshot *run, struct scan scan, uint32_t serial,
               const struct map *thread_ids)
{
    while (scan_next(&scan)) {
        struct cell cell = *scan.cell;
        struct cell_key *key = &cell.key;
        key->address = 0;
        key->pid = 0;
        key->thread = (uint32_t)map_get(thread_ids, key->thread);
        key->stack = enter_stack(blend, run, key->stack);
        key->name = enter_label(blend, &scan, key->name);
        key->source = enter_label(blend, &scan, key->source);
        if (key->kind == CELL_SAMPLE)
            key->subject = serial;
        else if (key->kind == CELL_ACCESS)
            key->subject = enter_object(blend, dictionary_object(scan.dictionary, key->subject));
        cell_table_add(&blend->cells, &cell);
    }
}

void blend_publish(const struct blend *blend, uint32_t runs, struct store *store)
{
    struct cell_table means = {0};
    vec_each (sum, &blend->cells.cells) {
        struct cell cell = *sum;
        cell.weight /= runs;
        cell.count /= runs;
        cell_table_add(&means, &cell);
    }
    store->cells = cell_block_create(&means, NULL, 1);
    store_hold(store, store->cells);
    shared_release(store->cells);
    store->dictionary = blend->dictionary;
    store_hold(store, blend->dictionary);
    store->function_count = dictionary_size(blend->dictionary, DICTIONARY_FUNCTIONS);
}

void blend_free(struct blend *blend)
{
    shared_release(blend->dictionary);
    for (size_t i = 0; i < DICTIONARY_TABLES; i++)
        map_free(&blend->ids[i]);
    cell_table_free(&blend->cells);
}
