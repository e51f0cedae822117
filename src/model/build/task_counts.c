#include "model/build/task_counts.h"

#define MAX_POOL_ROWS 64 /* allocated at a time */

static void widen(struct task_counts *counts, size_t width)
{
    if (width <= counts->width)
        return;
    counts->entries = xreallocarray(counts->entries, width, sizeof(*counts->entries));
    for (size_t i = counts->width; i < width; i++)
        counts->entries[i] = (struct task_count){.open = NAN, .last = NAN};
    counts->width = (uint8_t)width;
}

void task_counts_take(struct task_counts *counts, const struct event_totals *totals,
                      const struct counts_record *record)
{
    widen(counts, totals->events.count);
    counts->has_open = true;
    for (size_t i = 0; i < record->count; i++) {
        const struct counted_event *event = totals_find(totals, record->counts[i].event);
        if (event)
            add_measured(&counts->entries[event - totals->events.items].open,
                         totals_clean(event, record->counts[i].count));
    }
}

void task_counts_close(struct task_counts *counts, const struct event_totals *totals,
                       uint64_t sequence, bool counted)
{
    counts->has_last = counts->has_open;
    counts->has_open = false;
    if (counted || counts->has_last) {
        counts->last_counted = sequence;
        if (!counts->first_counted)
            counts->first_counted = sequence;
    }
    if (!counts->has_last)
        return;
    widen(counts, totals->events.count);
    for (size_t i = 0; i < counts->width; i++) {
        struct task_count *entry = &counts->entries[i];
        const struct counted_event *event = &totals->events.items[i];
        entry->last = totals_is_counted(event) ? entry->open : NAN;
        entry->open = NAN;
        /* An idle interval does not turn an unknown count into none. */
        if (entry->last != 0)
            add_measured(&entry->total, entry->last);
        if (isnan(entry->last) && entry->total == 0 && totals_is_counted(event))
            entry->total = NAN;
    }
}

void task_counts_add_time(struct task_counts *counts, struct event_totals *totals, double cpu_ns)
{
    if (!(cpu_ns > 0))
        return;
    counts->cpu_ns += cpu_ns;
    for (size_t i = 0; i < counts->width; i++) {
        struct counted_event *event = &totals->events.items[i];
        if (totals_had_no_turn(event)) {
            counts->entries[i].missed_ns += cpu_ns;
            event->rows_missed_ns += cpu_ns;
        }
    }
}

void task_counts_forget(struct task_counts *counts, size_t event)
{
    if (event < counts->width)
        counts->entries[event] = (struct task_count){.open = NAN, .last = NAN};
}

void task_counts_zero(struct task_counts *counts)
{
    for (size_t i = 0; i < counts->width; i++)
        counts->entries[i].total = counts->entries[i].missed_ns = 0;
    counts->cpu_ns = 0;
    counts->first_counted = 0;
}

void task_counts_free(struct task_counts *counts)
{
    free(counts->entries);
}

/* Missed time is filled in at the thread's own rate, but with no more than its share of what the
 * event's total gained for that time, so that the rows never exceed the total. */
static double extrapolated_total(const struct task_count *entry, double cpu_ns,
                                 const struct counted_event *event)
{
    if (entry->missed_ns == 0 || cpu_ns <= entry->missed_ns)
        return entry->total;
    const double gained = event->shown.figures[SPAN_TOTAL].count - event->count;
    const double share = gained * entry->missed_ns / event->rows_missed_ns;
    const double own = entry->total * entry->missed_ns / (cpu_ns - entry->missed_ns);
    return entry->total + floor(fmax(fmin(own, share), 0));
}

static double count_of(const struct task_counts *counts, const struct row_pool *pool, size_t index,
                       enum span span)
{
    const struct counted_event *event = &pool->totals->events.items[index];
    if (isnan(event->shown.figures[span].count))
        return NAN;
    if (span == SPAN_INTERVAL) {
        if (counts->has_last)
            return index < counts->width ? counts->entries[index].last : NAN;
        return counts->last_counted == pool->sequence ? 0 : NAN;
    }
    const bool overlap = counts->first_counted && counts->first_counted <= event->last_counted &&
                         event->first_counted <= counts->last_counted;
    if (!overlap)
        return NAN;
    return index < counts->width
               ? extrapolated_total(&counts->entries[index], counts->cpu_ns, event)
               : 0;
}

const double *task_counts_publish(const struct task_counts *counts, struct row_pool *pool,
                                  enum span span)
{
    const size_t width = pool->totals->events.count;
    if (!pool->room) {
        const size_t rows = 2 + pool->storage->snapshot.thread_count / 4;
        pool->room = rows < MAX_POOL_ROWS ? rows : MAX_POOL_ROWS;
        pool->next = storage_allocate(pool->storage, pool->room * width, sizeof(double));
    }
    double *row = pool->next;
    bool idle = true;
    for (size_t i = 0; i < width; i++) {
        row[i] = count_of(counts, pool, i, span);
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
