#include "collect/counting/count_matrix.h"

#include <math.h>

struct sheet sheet_create(const struct declared *declared, size_t rows)
{
    const size_t columns = declared->events.count;
    struct sheet sheet = {
        .declared = declared,
        .cells = xreallocarray(NULL, rows * columns, sizeof(double)),
        .totals = xcalloc(columns, sizeof(struct total_record)),
    };
    for (size_t i = 0; i < rows * columns; i++)
        sheet.cells[i] = NAN;
    for (size_t column = 0; column < columns; column++)
        if (declared->events.items[column].event == declared->clock)
            sheet.clock = column;
    return sheet;
}

void sheet_free(struct sheet *sheet)
{
    free(sheet->cells);
    free(sheet->totals);
}

void sheet_find_sites(const struct layers *layers, const struct event *event,
                      struct event_sites *out)
{
    out->sites.count = 0;
    vec_each (entry, &layers->all) {
        const struct layer *layer = *entry;
        if (!layer_counts(&layer->spec) || layer->warming)
            continue;
        for (size_t slot = 0; slot < layer->spec.group.member_count; slot++)
            if (layer->spec.group.members[slot].event == event)
                vec_push(&out->sites, (struct event_site){layer, slot});
    }
}

struct reading sheet_reading(struct event_site site, const struct tap *tap)
{
    struct reading reading = tap->slots[site.slot].delta;
    /* The kernel reads the two times apart, which must not scale what never waits for a counter. */
    const struct event *event = site.layer->spec.group.members[site.slot].event;
    if (!event->hardware && event->reach == REACH_THREAD && reading.running)
        reading.running = reading.enabled;
    return reading;
}

void sheet_set_total(struct sheet *sheet, size_t column, double count, struct reading reading,
                     bool partial)
{
    const struct event *event = sheet->declared->events.items[column].event;
    sheet->totals[column] = (struct total_record){
        .event = event->id,
        .status = isnan(count) ? STATUS_NOT_COUNTED
                  : partial    ? STATUS_PARTIAL
                               : STATUS_OK,
        .count = count * event->scale,
        .raw = (double)reading.raw * event->scale,
        .enabled_ns = reading.enabled,
        .running_ns = reading.running,
    };
}

void sheet_set_derived_total(struct sheet *sheet, size_t column, double count, bool partial)
{
    const struct total_record *clock = &sheet->totals[sheet->clock];
    const bool known = !isnan(count) && !isnan(clock->count);
    const struct reading reading = {known ? (uint64_t)count : 0, clock->enabled_ns,
                                    known ? clock->enabled_ns : 0};
    sheet_set_total(sheet, column, known ? count : NAN, reading, partial);
}

double sheet_mode_time(const struct event *event, double ns, struct mode_split split)
{
    if (!split.user && !split.kernel)
        return ns > 0 ? NAN : ns;
    const double user = round(ns * (double)split.user / (double)(split.user + split.kernel));
    return event->source == SOURCE_USER_TIME ? user : ns - user;
}

struct counts_record *sheet_feed_row(const struct sheet *sheet, size_t row, struct feed *feed,
                                     enum record_type type, uint32_t owner)
{
    const size_t columns = sheet->declared->events.count;
    struct event_count *counts = feed_allocate(feed, columns * sizeof(*counts));
    size_t count = 0;
    for (size_t column = 0; column < columns; column++) {
        const struct event *event = sheet->declared->events.items[column].event;
        const double cell = *sheet_cell(sheet, row, column);
        if (!isnan(cell) && !isnan(sheet->totals[column].count))
            counts[count++] = (struct event_count){event->id, cell * event->scale};
    }
    struct counts_record *record = &feed_add_record(feed, type)->counts;
    *record = (struct counts_record){.owner = owner, .counts = counts, .count = count};
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        record->values[i] = NAN;
    return record;
}

void sheet_feed_totals(const struct sheet *sheet, struct feed *feed)
{
    for (size_t column = 0; column < sheet->declared->events.count; column++)
        if (sheet->totals[column].event)
            feed_add_record(feed, RECORD_TOTAL)->total = sheet->totals[column];
}
