#include "model/query/function_profile.h"

#include "model/storage/sample_scan.h"

struct neighbor_list {
    VEC(struct neighbor) rows;
    VEC(size_t) visitors; /* for each row, the last stack that added to it */
    struct map index;
};

static void add_neighbor(struct neighbor_list *side, const struct function *function, double weight,
                         size_t visitor)
{
    const size_t at = index_of_key(&side->index, function->id, side->rows.count);
    if (at >= side->rows.count) {
        vec_push(&side->rows, (struct neighbor){.function = function});
        vec_push(&side->visitors, 0);
    }
    if (side->visitors.items[at] != visitor)
        side->rows.items[at].weight += weight;
    side->visitors.items[at] = visitor;
}

static int compare_neighbors(const void *left, const void *right)
{
    const struct neighbor *a = left;
    const struct neighbor *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : COMPARE(a->function->id, b->function->id);
}

static struct neighbor *finish_side(struct neighbor_list *side, const struct query *query,
                                    double total, size_t *count)
{
    vec_sort(&side->rows, compare_neighbors);
    vec_each (row, &side->rows) {
        row->percent = percent_of(row->weight, total);
        if (query_matches_function(query, row->function))
            side->rows.items[(*count)++] = *row;
    }
    vec_free(&side->visitors);
    map_free(&side->index);
    return side->rows.items;
}

struct neighbors neighbors_of(const struct snapshot *snapshot, const struct query *query,
                              uint32_t function)
{
    const struct dictionary *dictionary = storage_of(snapshot)->dictionary;
    struct stack_sums sums = scan_call_stacks(snapshot, query);
    struct neighbors result = {.totals = sums.totals};
    struct neighbor_list callers = {0};
    struct neighbor_list callees = {0};
    size_t visitor = 0;
    vec_each (sum, &sums.stacks) {
        const struct call_frame *frame = dictionary_frame(dictionary, sum->stack);
        bool found = frame->function == function;
        result.self += found ? sum->weight : 0;
        for (visitor++; frame->caller; frame = dictionary_frame(dictionary, frame->caller)) {
            const uint32_t outer = dictionary_frame(dictionary, frame->caller)->function;
            if (frame->function == function)
                add_neighbor(&callers, dictionary_function(dictionary, outer), sum->weight,
                             visitor);
            if (outer == function)
                add_neighbor(&callees, dictionary_function(dictionary, frame->function),
                             sum->weight, visitor);
            found |= outer == function;
        }
        result.total += found ? sum->weight : 0;
    }
    vec_free(&sums.stacks);
    result.callers = finish_side(&callers, query, result.total, &result.caller_count);
    result.callees = finish_side(&callees, query, result.total, &result.callee_count);
    return result;
}

void neighbors_free(struct neighbors *neighbors)
{
    free(neighbors->callers);
    free(neighbors->callees);
    *neighbors = (struct neighbors){0};
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(((const struct address_row *)left)->address,
                   ((const struct address_row *)right)->address);
}

struct address_table addresses_of(const struct snapshot *snapshot, const struct query *query,
                                  uint32_t function)
{
    struct address_table table = {0};
    VEC(struct address_row) rows = {0};
    struct map index = {0};
    struct sample_scan scan = scan_source(snapshot, query);
    while (scan_next(&scan)) {
        const struct bucket_key *key = &scan.bucket->key;
        if (dictionary_frame(scan.dictionary, key->stack)->owner != function)
            continue;
        table.weight += scan.weight;
        table.samples += scan.count;
        if (!key->address)
            continue;
        struct address_row *row = vec_find_or_add(&rows, &index, key->address,
                                                  (struct address_row){.address = key->address});
        row->weight += scan.weight;
        row->samples += scan.count;
    }
    map_free(&index);
    vec_sort(&rows, compare_addresses);
    vec_each (row, &rows)
        row->percent = percent_of(row->weight, table.weight);
    table.rows = rows.items;
    table.count = rows.count;
    table.totals = scan.totals;
    return table;
}

void address_table_free(struct address_table *table)
{
    free(table->rows);
    *table = (struct address_table){0};
}
