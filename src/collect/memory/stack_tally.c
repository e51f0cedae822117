#include "collect/memory/stack_tally.h"

#include <math.h>
#include <string.h>

#include "base/map.h"
#include "base/os/clock.h"

enum {
    TALLIES_APART_MS = 350
};

static int compare_rows(const void *left, const void *right)
{
    const struct retained_record *a = left;
    const struct retained_record *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->stack, b->stack);
}

static struct stack_tally tally_of(const struct touched_pages *pages, uint64_t now)
{
    struct stack_tally tally = {.ns = now};
    struct map positions = {0};
    vec_each (page, &pages->all) {
        if (!page->stays)
            continue;
        size_t position = map_get(&positions, page->stack);
        if (!position || position > tally.rows.count) {
            vec_push(&tally.rows, (struct retained_record){.stack = page->stack});
            position = tally.rows.count;
            map_put(&positions, page->stack, position);
        }
        struct retained_record *row = &tally.rows.items[position - 1];
        row->bytes += (uint64_t)page->bytes;
        row->samples++;
    }
    map_free(&positions);
    vec_sort(&tally.rows, compare_rows);
    for (; tally.rows.count > TALLY_ROWS_MOST; tally.rows.count--) {
        struct retained_record *rest = &tally.rows.items[tally.rows.count - 2];
        *rest = (struct retained_record){.bytes = rest[0].bytes + rest[1].bytes,
                                         .samples = rest[0].samples + rest[1].samples};
    }
    tally.rows.capacity = tally.rows.count;
    if (tally.rows.count)
        tally.rows.items =
            xreallocarray(tally.rows.items, tally.rows.count, sizeof(*tally.rows.items));
    return tally;
}

void stack_tallies_add(struct stack_tallies *tallies, const struct touched_pages *pages,
                       uint64_t now)
{
    struct stack_tally *all = tallies->all;
    const size_t count = tallies->count;
    if (count > 1 && all[count - 1].ns - all[count - 2].ns < TALLIES_APART_MS * NS_PER_MS) {
        vec_free(&all[count - 1].rows);
        tallies->count--;
    } else if (count == TALLIES_KEPT) {
        vec_free(&all[0].rows);
        memmove(all, all + 1, --tallies->count * sizeof(*all));
    }
    all[tallies->count++] = tally_of(pages, now);
}

void stack_tallies_emit(const struct stack_tallies *tallies, double seconds,
                        struct record_sink sink)
{
    if (!tallies->count)
        return;
    const struct stack_tally *newest = &tallies->all[tallies->count - 1];
    const struct stack_tally *base = tallies->all;
    while (base + 1 < newest && (double)(newest->ns - base->ns) > seconds * NS_PER_S)
        base++;
    const double apart_s = base < newest ? (double)(newest->ns - base->ns) / NS_PER_S : NAN;
    struct map before = {0};
    vec_each (row, &base->rows)
        map_put(&before, row->stack, row->bytes);
    struct record record = {.type = RECORD_RETAINED};
    vec_each (row, &newest->rows) {
        record.retained = *row;
        record.retained.bytes_per_s =
            ((double)row->bytes - (double)map_get(&before, row->stack)) / apart_s;
        map_remove(&before, row->stack);
        sink.take(sink.context, &record);
    }
    /* What one stack gave up, another under the same function may have taken over. */
    map_each (gone, &before) {
        record.retained = (struct retained_record){.stack = (uint32_t)gone->key,
                                                   .bytes_per_s = -(double)gone->number / apart_s};
        sink.take(sink.context, &record);
    }
    map_free(&before);
}

void stack_tallies_free(struct stack_tallies *tallies)
{
    while (tallies->count--)
        vec_free(&tallies->all[tallies->count].rows);
    tallies->count = 0;
}
