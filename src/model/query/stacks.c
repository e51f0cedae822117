#include "model/query/stacks.h"

#include "model/storage/sample_scan.h"

static int compare_rows(const void *left, const void *right)
{
    const struct stack_row *a = left;
    const struct stack_row *b = right;
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    if (a->weight != b->weight)
        return COMPARE(b->weight, a->weight);
    if (a->stack != b->stack)
        return COMPARE(a->stack, b->stack);
    const int by_thread = strcmp(a->thread, b->thread);
    return by_thread ? by_thread : strcmp(wait_reason_name(a->reason), wait_reason_name(b->reason));
}

struct stack_table stacks_of(const struct snapshot *snapshot, const struct query *query,
                             enum stack_grouping grouping)
{
    VEC(struct stack_row) rows = {0};
    struct map index = {0};
    struct sample_scan scan = scan_source(snapshot, query);
    while (scan_next(&scan)) {
        const struct bucket_key *key = &scan.bucket->key;
        const uint32_t name = grouping == STACKS_BY_THREAD_NAME ? key->name : 0;
        const enum wait_reason reason = key->kind == BUCKET_WAIT ? key->subject : REASON_NONE;
        struct stack_row *row =
            vec_find_or_add(&rows, &index, map_pair(key->stack, name << 16 | reason),
                            (struct stack_row){.stack = key->stack,
                                               .thread = dictionary_label(scan.dictionary, name),
                                               .reason = reason});
        row->weight += scan.weight;
        row->samples += scan.count;
    }
    map_free(&index);
    struct stack_table table = {rows.items, rows.count, scan.totals};
    stack_table_finish(&table, snapshot, query);
    return table;
}

void stack_table_finish(struct stack_table *table, const struct snapshot *snapshot,
                        const struct query *query)
{
    struct map tried = {0};
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct stack_row *row = &table->rows[i];
        row->percent = percent_of(row->weight, table->totals.weight);
        if (query_matches(query, row->thread) ||
            query_matches(query, wait_reason_name(row->reason)) ||
            query_matches_stack(query, storage_of(snapshot)->dictionary, row->stack, &tried))
            table->rows[kept++] = *row;
    }
    map_free(&tried);
    table->count = kept;
    if (kept)
        qsort(table->rows, kept, sizeof(*table->rows), compare_rows);
}

void stack_table_free(struct stack_table *table)
{
    free(table->rows);
    *table = (struct stack_table){0};
}

size_t stack_frames(const struct snapshot *snapshot, uint32_t stack,
                    const struct function *frames[static STACK_MAX_DEPTH])
{
    const struct dictionary *dictionary = storage_of(snapshot)->dictionary;
    const struct call_frame *frame = dictionary_frame(dictionary, stack);
    const size_t count = frame->depth;
    for (; frame->depth; frame = dictionary_frame(dictionary, frame->caller))
        frames[frame->depth - 1] = dictionary_function(dictionary, frame->function);
    return count;
}

const struct function *stack_culprit(const struct snapshot *snapshot, uint32_t stack)
{
    const struct dictionary *dictionary = storage_of(snapshot)->dictionary;
    const struct function *culprit = NULL;
    for (; stack; stack = dictionary_frame(dictionary, stack)->caller) {
        const struct function *function =
            dictionary_function(dictionary, dictionary_frame(dictionary, stack)->function);
        /* A Python program's user wrote its functions, and seldom the libraries under them. */
        const bool is_nearer = culprit && function->origin == culprit->origin &&
                               function->language == LANGUAGE_PYTHON &&
                               culprit->language != LANGUAGE_PYTHON;
        if (!culprit || function->origin > culprit->origin || is_nearer)
            culprit = function;
    }
    return culprit;
}
