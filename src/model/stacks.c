#include "model/stacks.h"

#include <string.h>

#include "base/text.h"
#include "model/scan.h"

static int compare_rows(const void *left, const void *right)
{
    const struct stack_row *a = left;
    const struct stack_row *b = right;
    if (a->weight != b->weight)
        return COMPARE(b->weight, a->weight);
    if (a->stack != b->stack)
        return COMPARE(a->stack, b->stack);
    const int by_thread = strcmp(a->thread, b->thread);
    return by_thread ? by_thread : strcmp(a->reason, b->reason);
}

struct stack_table stacks_of(const struct snapshot *snapshot, const struct query *query,
                             enum stack_grouping grouping)
{
    VEC(struct stack_row) rows = {0};
    struct map index = {0};
    struct scan scan = scan_source(snapshot, query);
    while (scan_next(&scan)) {
        const struct cell_key *key = &scan.cell->key;
        const uint32_t name = grouping == STACKS_BY_THREAD_NAME ? key->name : 0;
        const uint32_t reason = key->kind == CELL_WAIT ? key->subject : 0;
        const size_t at =
            index_of_key(&index, map_pair(key->stack, name << 16 | reason), rows.count);
        if (at >= rows.count)
            vec_push(&rows,
                     (struct stack_row){.stack = key->stack,
                                        .thread = dictionary_label(scan.dictionary, name),
                                        .reason = dictionary_label(scan.dictionary, reason)});
        rows.items[at].weight += scan.weight;
        rows.items[at].samples += scan.count;
    }
    map_free(&index);
    vec_sort(&rows, compare_rows);

    struct stack_table table = {.rows = rows.items, .totals = scan.totals};
    struct map verdicts = {0};
    vec_each (row, &rows) {
        row->percent = percent_of(row->weight, scan.totals.weight);
        if (query_matches(query, row->thread) || query_matches(query, row->reason) ||
            query_matches_stack(query, scan.dictionary, row->stack, &verdicts))
            table.rows[table.count++] = *row;
    }
    map_free(&verdicts);
    return table;
}

void stack_table_free(struct stack_table *table)
{
    free(table->rows);
    *table = (struct stack_table){0};
}

size_t stack_frames(const struct snapshot *snapshot, uint32_t stack,
                    const struct function *frames[static STACK_MAX_DEPTH])
{
    const struct dictionary *dictionary = store_of(snapshot)->dictionary;
    const struct frame *frame = dictionary_frame(dictionary, stack);
    const size_t count = frame->depth;
    for (; frame->depth; frame = dictionary_frame(dictionary, frame->caller))
        frames[frame->depth - 1] = dictionary_function(dictionary, frame->function);
    return count;
}

/* Code that every program passes through on its way into the kernel, and so says little. */
static bool is_plumbing(const struct function *function)
{
    static const char *const modules[] = {"libc.so", "libc-",   "libpthread", "libstdc++", "libc++",
                                          "ld-",     "libgcc_", "librt",      "["};
    static const char *const scopes[] = {"std::", "__gthread_", "__gnu_cxx::", "core::", "["};
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (text_starts_with(function->module->name, modules[i]) &&
            !text_starts_with(function->module->name, "[jit"))
            return true;
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        if (text_starts_with(function->name, scopes[i]))
            return true;
    return false;
}

const struct function *stack_culprit(const struct snapshot *snapshot, uint32_t stack)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const size_t count = stack_frames(snapshot, stack, frames);
    const struct function *user = NULL;
    for (size_t i = count; i-- > 0;) {
        if (frames[i]->module->kernel)
            continue;
        if (!is_plumbing(frames[i]))
            return frames[i];
        user = user ? user : frames[i];
    }
    return user ? user : count ? frames[count - 1] : NULL;
}
