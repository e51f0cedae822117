#include "model/syscalls/syscalls.h"

#include "model/storage/sample_scan.h"

/* The C library's own functions would say no more than the call's name does. With _FORTIFY_SOURCE,
 * its headers also put wrappers inside the program, such as `open` around `__libc_open`. */
static const struct function *caller_of(const struct snapshot *snapshot, uint32_t stack)
{
    const struct dictionary *dictionary = storage_of(snapshot)->dictionary;
    const struct function *caller = NULL;
    const struct function *callee = NULL;
    for (; stack; stack = dictionary_frame(dictionary, stack)->caller) {
        const struct function *function =
            dictionary_function(dictionary, dictionary_frame(dictionary, stack)->function);
        const bool wraps = function->inlined && callee && callee->origin == ORIGIN_SYSTEM &&
                           strstr(callee->name, function->name);
        if (!wraps && function->origin > (caller ? caller->origin : ORIGIN_SYSTEM))
            caller = function;
        callee = function;
    }
    return caller;
}

static double rank_of(const struct syscall_row *row)
{
    return row->figures[isnan(row->figures[SYSCALL_COUNT]) ? SYSCALL_SEEN : SYSCALL_COUNT];
}

static int compare_rows(const void *left, const void *right)
{
    const struct syscall_row *a = left;
    const struct syscall_row *b = right;
    return rank_of(a) != rank_of(b) ? COMPARE(rank_of(b), rank_of(a)) : COMPARE(a->key, b->key);
}

struct syscall_table syscalls_of(const struct snapshot *snapshot, const struct query *query,
                                 enum syscall_grouping grouping)
{
    struct syscall_table table = {
        .seconds = scan_evidence_seconds(snapshot, query->window, EVIDENCE_SYSCALLS)};
    struct map index = {0};
    for (struct sample_scan scan = scan_kind(snapshot, query, BUCKET_SYSCALL); scan_next(&scan);) {
        const struct bucket_key *from = &scan.bucket->key;
        const struct function *caller = caller_of(snapshot, from->stack);
        if (!query_matches(query, dictionary_label(scan.dictionary, from->subject)) &&
            !query_matches(query, dictionary_label(scan.dictionary, (uint32_t)from->address)) &&
            !(caller && query_matches(query, caller->name)))
            continue;
        const uint32_t name = grouping & SYSCALLS_BY_CALL ? from->subject : 0;
        const uint32_t object = grouping & SYSCALLS_BY_OBJECT ? (uint32_t)from->address : 0;
        const struct function *function = grouping & SYSCALLS_BY_FUNCTION ? caller : NULL;
        const uint64_t key = hash_number(map_pair(name, object)) ^ (function ? function->id : 0);
        struct syscall_row *row = vec_find_or_add(
            &table.rows, &index, key,
            (struct syscall_row){key, dictionary_label(scan.dictionary, name),
                                 dictionary_label(scan.dictionary, object), function, from->thread,
                                 .figures = {NAN, NAN, NAN, NAN, 0}});
        row->thread = row->thread == from->thread ? row->thread : 0;
        add_measured(&row->figures[from->source], scan.weight);
        table.cost_ns += from->source == SYSCALL_COST_NS ? scan.weight : 0;
        row->estimated |= from->shallow;
        table.estimated |= from->shallow;
    }
    map_free(&index);
    vec_sort(&table.rows, compare_rows);
    return table;
}

void syscall_table_free(struct syscall_table *table)
{
    vec_free(&table->rows);
}
