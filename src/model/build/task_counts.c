#include "model/build/task_counts.h"

#include <math.h>
#include <string.h>

enum {
    MAX_POOL_ROWS = 64
};

static void widen(struct ledger *ledger, size_t width)
{
    if (width <= ledger->width)
        return;
    ledger->entries = xreallocarray(ledger->entries, width, sizeof(*ledger->entries));
    for (size_t i = ledger->width; i < width; i++)
        ledger->entries[i] = (struct ledger_entry){.open = NAN, .last = NAN};
    ledger->width = (uint8_t)width;
}

void ledger_take(struct ledger *ledger, const struct tally *tally,
                 const struct counts_record *record)
{
    widen(ledger, tally->events.count);
    ledger->has_open = true;
    for (size_t i = 0; i < record->count; i++) {
        const struct tallied_event *event = tally_find(tally, record->counts[i].event);
        if (event)
            add_measured(&ledger->entries[event - tally->events.items].open,
                         tally_clean(event, record->counts[i].count));
    }
}

void ledger_close(struct ledger *ledger, struct tally *tally, uint64_t sequence, bool counted)
{
    ledger->has_last = ledger->has_open;
    ledger->has_open = false;
    if (counted || ledger->has_last) {
        ledger->last_counted = sequence;
        if (!ledger->first_counted)
            ledger->first_counted = sequence;
    }
    if (!ledger->has_last)
        return;
    widen(ledger, tally->events.count);
    for (size_t i = 0; i < ledger->width; i++) {
        struct ledger_entry *entry = &ledger->entries[i];
        struct tallied_event *event = &tally->events.items[i];
        entry->last = tally_is_counted(event) ? entry->open : NAN;
        entry->open = NAN;
        add_measured(&event->row_sum, entry->last);
        add_measured(&entry->total, entry->last);
        if (isnan(entry->last) && entry->total == 0 && tally_is_counted(event))
            entry->total = NAN;
    }
}

void ledger_forget(struct ledger *ledger, size_t event)
{
    if (event < ledger->width)
        ledger->entries[event] = (struct ledger_entry){.open = NAN, .last = NAN};
}

void ledger_zero(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->width; i++)
        ledger->entries[i].total = 0;
    ledger->first_counted = 0;
}

void ledger_free(struct ledger *ledger)
{
    free(ledger->entries);
}

static double count_of(const struct ledger *ledger, const struct row_pool *pool, size_t index,
                       enum span span)
{
    const struct tallied_event *event = &pool->tally->events.items[index];
    if (isnan(event->shown.figures[span].count))
        return NAN;
    if (span == SPAN_INTERVAL) {
        if (ledger->has_last)
            return index < ledger->width ? ledger->entries[index].last : NAN;
        return ledger->last_counted == pool->sequence ? 0 : NAN;
    }
    const bool overlap = ledger->first_counted && ledger->first_counted <= event->last_counted &&
                         event->first_counted <= ledger->last_counted;
    return !overlap ? NAN : index < ledger->width ? ledger->entries[index].total : 0;
}

const double *ledger_publish(const struct ledger *ledger, struct row_pool *pool, enum span span)
{
    const size_t width = pool->tally->events.count;
    if (!pool->room) {
        const size_t rows = 2 + pool->store->snapshot.thread_count / 4;
        pool->room = rows < MAX_POOL_ROWS ? rows : MAX_POOL_ROWS;
        pool->next = store_allocate(pool->store, pool->room * width, sizeof(double));
    }
    double *row = pool->next;
    bool idle = true;
    for (size_t i = 0; i < width; i++) {
        row[i] = count_of(ledger, pool, i, span);
        idle &= !(row[i] > 0);
    }
    if (idle && pool->idle[span] && memcmp(pool->idle[span], row, width * sizeof(*row)) == 0)
        return pool->idle[span];
    if (idle)
        pool->idle[span] = row;
    pool->next += width;
    pool->room--;
    return row;
}
