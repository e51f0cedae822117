#include "model/storage/sample_scan.h"

#include <string.h>

/* Recent cells that have faded below this share of one sample are passed over. */
#define FADED_SAMPLES 1e-3

enum verdict {
    VERDICT_NO = 1,
    VERDICT_YES,
};

static struct scan scan_kind(const struct snapshot *snapshot, const struct query *query,
                             enum cell_kind kind)
{
    const struct store *store = store_of(snapshot);
    return (struct scan){
        .totals.seconds = query->window == WINDOW_RECENT
                              ? store->recent_seconds
                              : snapshot->seconds[window_span(query->window)],
        .dictionary = store->dictionary,
        .query = query,
        .kind = kind,
        .block = store->cells,
        .factor = 1,
    };
}

struct scan scan_event(const struct snapshot *snapshot, const struct query *query, size_t event)
{
    const struct event_sampling *sampling = &store_of(snapshot)->samplings[event];
    struct scan scan = scan_kind(snapshot, query, CELL_SAMPLE);
    scan.serial = sampling->serial;
    scan.totals.seconds = sampling->seconds[query->window];
    return scan;
}

struct scan scan_source(const struct snapshot *snapshot, const struct query *query)
{
    if (query->source == SOURCE_WAITS) {
        struct scan scan = scan_kind(snapshot, query, CELL_WAIT);
        scan.totals.seconds = query->window == WINDOW_RECENT
                                  ? store_of(snapshot)->recent_off_cpu_seconds
                                  : snapshot->off_cpu_seconds[window_span(query->window)];
        return scan;
    }
    if (snapshot->leading)
        return scan_event(snapshot, query, (size_t)(snapshot->leading - snapshot->events));
    return scan_kind(snapshot, query, CELL_SAMPLE); /* no event has the serial number 0 */
}

struct scan scan_accesses(const struct snapshot *snapshot, const struct query *query)
{
    return scan_kind(snapshot, query, CELL_ACCESS);
}

static bool selects(const struct scan *scan, const struct cell_key *key)
{
    const struct query *query = scan->query;
    return key->kind == scan->kind && (key->kind != CELL_SAMPLE || key->subject == scan->serial) &&
           (!query->thread || key->thread == query->thread) &&
           (!query->pid || key->pid == query->pid) && !(scan->deep_only && key->shallow);
}

bool scan_next(struct scan *scan)
{
    const enum window window = scan->query->window;
    while (scan->block) {
        if (scan->next == scan->block->count) {
            scan->factor *= scan->block->decay;
            scan->block = window == WINDOW_INTERVAL ? NULL : scan->block->previous;
            scan->next = 0;
            continue;
        }
        const struct cell *cell = &scan->block->cells[scan->next++];
        if (!selects(scan, &cell->key))
            continue;
        const bool recent = window == WINDOW_RECENT;
        scan->weight = recent ? cell->recent_weight * scan->factor : cell->weight;
        scan->count = recent ? cell->recent_count * scan->factor : cell->count;
        if (recent && scan->weight * fmax(cell->count, 1) < FADED_SAMPLES * cell->weight)
            continue;
        scan->cell = cell;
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

static struct stack_sums sum_by_stack(struct scan scan)
{
    struct stack_sums sums = {0};
    struct map index = {0};
    while (scan_next(&scan)) {
        const size_t at = index_of_key(&index, scan.cell->key.stack, sums.stacks.count);
        if (at >= sums.stacks.count)
            vec_push(&sums.stacks, (struct stack_sum){.stack = scan.cell->key.stack});
        sums.stacks.items[at].weight += scan.weight;
        sums.stacks.items[at].count += scan.count;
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
    struct scan scan = scan_source(snapshot, query);
    scan.deep_only = snapshot->call_graph != CALL_GRAPH_NONE;
    return sum_by_stack(scan);
}

bool query_matches(const struct query *query, const char *name)
{
    return !query->filter || strcasestr(name, query->filter);
}

bool query_matches_function(const struct query *query, const struct function *function)
{
    return query_matches(query, function->name) || query_matches(query, function->module->name);
}

bool query_matches_stack(const struct query *query, const struct dictionary *dictionary,
                         uint32_t stack, struct map *verdicts)
{
    if (!query->filter || !*query->filter)
        return true;
    for (; stack; stack = dictionary_frame(dictionary, stack)->caller) {
        const uint32_t id = dictionary_frame(dictionary, stack)->function;
        if (!map_get(verdicts, id)) {
            const bool matches = query_matches_function(query, dictionary_function(dictionary, id));
            map_put(verdicts, id, matches ? VERDICT_YES : VERDICT_NO);
        }
        if (map_get(verdicts, id) == VERDICT_YES)
            return true;
    }
    return false;
}
