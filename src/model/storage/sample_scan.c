#include "model/storage/sample_scan.h"

/* Recent buckets that have faded below this share of one sample are passed over. */
#define FADED_SAMPLES 1e-3

enum filter_result {
    FILTER_REJECTS = 1,
    FILTER_ACCEPTS,
};

struct sample_scan scan_kind(const struct snapshot *snapshot, const struct query *query,
                             enum bucket_kind kind)
{
    const struct snapshot_storage *storage = storage_of(snapshot);
    return (struct sample_scan){
        .totals.seconds = query->window == WINDOW_RECENT
                              ? storage->recent_seconds
                              : snapshot->seconds[window_span(query->window)],
        .dictionary = storage->dictionary,
        .query = query,
        .kind = kind,
        .block = storage->buckets,
        .factor = 1,
    };
}

struct sample_scan scan_event(const struct snapshot *snapshot, const struct query *query,
                              size_t event)
{
    const struct event_sampling *sampling = &storage_of(snapshot)->samplings[event];
    struct sample_scan scan = scan_kind(snapshot, query, BUCKET_SAMPLE);
    scan.serial = sampling->serial;
    scan.totals.seconds = sampling->seconds[query->window];
    return scan;
}

double scan_evidence_seconds(const struct snapshot *snapshot, enum window window,
                             enum evidence_kind kind)
{
    return window == WINDOW_RECENT ? storage_of(snapshot)->recent_evidence_seconds[kind]
                                   : snapshot->evidence_seconds[kind][window_span(window)];
}

struct sample_scan scan_source(const struct snapshot *snapshot, const struct query *query)
{
    if (query->source == SOURCE_WAITS) {
        struct sample_scan scan = scan_kind(snapshot, query, BUCKET_WAIT);
        scan.totals.seconds = scan_evidence_seconds(snapshot, query->window, EVIDENCE_WAITS);
        return scan;
    }
    if (snapshot->leading)
        return scan_event(snapshot, query, (size_t)(snapshot->leading - snapshot->events));
    return scan_kind(snapshot, query, BUCKET_SAMPLE); /* no event has the serial number 0 */
}

static bool selects(const struct sample_scan *scan, const struct bucket_key *key)
{
    const struct query *query = scan->query;
    return key->kind == scan->kind &&
           (key->kind != BUCKET_SAMPLE || key->subject == scan->serial) &&
           (!query->thread || key->thread == query->thread) &&
           (!query->pid || key->pid == query->pid) && !(scan->deep_only && key->shallow);
}

bool scan_next(struct sample_scan *scan)
{
    const enum window window = scan->query->window;
    while (scan->block) {
        if (scan->next == scan->block->count) {
            scan->factor *= scan->block->decay;
            scan->block = window == WINDOW_INTERVAL ? NULL : scan->block->previous;
            scan->next = 0;
            continue;
        }
        const struct bucket *bucket = &scan->block->buckets[scan->next++];
        if (!selects(scan, &bucket->key))
            continue;
        const bool recent = window == WINDOW_RECENT;
        scan->weight = recent ? bucket->recent_weight * scan->factor : bucket->weight;
        scan->count = recent ? bucket->recent_count * scan->factor : bucket->count;
        if (recent && scan->weight * fmax(bucket->count, 1) < FADED_SAMPLES * bucket->weight)
            continue;
        scan->squares =
            recent ? bucket->recent_squares * scan->factor * scan->factor : bucket->squares;
        scan->bucket = bucket;
        scan->totals.squares += scan->squares;
        scan->totals.weight += scan->weight;
        scan->totals.samples += scan->count;
        return true;
    }
    return false;
}

size_t index_of_key(struct map *index, uint64_t key, size_t next)
{
    const uint64_t found = map_get(index, key);
    if (found)
        return (size_t)found - 1;
    map_put(index, key, next + 1);
    return next;
}

static struct stack_sums sum_by_stack(struct sample_scan scan)
{
    struct stack_sums sums = {0};
    struct map index = {0};
    while (scan_next(&scan)) {
        const uint32_t stack = scan.bucket->key.stack;
        struct stack_sum *sum =
            vec_find_or_add(&sums.stacks, &index, stack, (struct stack_sum){.stack = stack});
        sum->weight += scan.weight;
        sum->squares += scan.squares;
        sum->count += scan.count;
    }
    map_free(&index);
    sums.totals = scan.totals;
    return sums;
}

struct stack_sums scan_stacks(const struct snapshot *snapshot, const struct query *query)
{
    return sum_by_stack(scan_source(snapshot, query));
}

struct stack_sums scan_call_stacks(const struct snapshot *snapshot, const struct query *query)
{
    struct sample_scan scan = scan_source(snapshot, query);
    scan.deep_only = snapshot->call_graph != CALL_GRAPH_NONE;
    return sum_by_stack(scan);
}

struct stack_sums scan_deepest_stacks(const struct snapshot *snapshot, const struct query *query)
{
    struct stack_sums all = scan_stacks(snapshot, query);
    if (!evidence_in(snapshot->automatic, EVIDENCE_CALL_GRAPHS))
        return all;
    struct stack_sums deep = sum_by_stack(scan_kind(snapshot, query, BUCKET_CALLERS));
    const bool enough = deep.totals.weight >= all.totals.weight / 2;
    vec_free(enough ? &all.stacks : &deep.stacks);
    return enough ? deep : all;
}

bool query_matches_function(const struct query *query, const struct function *function)
{
    return query_matches(query, function->name) || query_matches(query, function->module->name);
}

bool query_matches_stack(const struct query *query, const struct dictionary *dictionary,
                         uint32_t stack, struct map *tried)
{
    if (!query->filter || !*query->filter)
        return true;
    for (; stack; stack = dictionary_frame(dictionary, stack)->caller) {
        const uint32_t id = dictionary_frame(dictionary, stack)->function;
        if (!map_get(tried, id)) {
            const bool matches = query_matches_function(query, dictionary_function(dictionary, id));
            map_put(tried, id, matches ? FILTER_ACCEPTS : FILTER_REJECTS);
        }
        if (map_get(tried, id) == FILTER_ACCEPTS)
            return true;
    }
    return false;
}
