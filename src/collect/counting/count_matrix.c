#include "collect/counting/count_matrix.h"

#include <math.h>

/* A multiplexed event that ran for less than both of these limits has counted little but the
 * switching of counters. */
enum {
    LEAST_TURN_NS = 200000,
    LEAST_TURN_DIVISOR = 50
};

struct count_matrix matrix_create(const struct emitted_plan *emitted, size_t rows)
{
    const size_t columns = emitted->events.count;
    struct count_matrix matrix = {
        .emitted = emitted,
        .counts = xreallocarray(NULL, rows * columns, sizeof(double)),
        .totals = xcalloc(columns, sizeof(struct total_record)),
    };
    for (size_t i = 0; i < rows * columns; i++)
        matrix.counts[i] = NAN;
    for (size_t column = 0; column < columns; column++) {
        emitted->events.items[column].count = NAN;
        if (emitted->events.items[column].event == emitted->clock)
            matrix.clock = column;
    }
    return matrix;
}

void matrix_free(struct count_matrix *matrix)
{
    free(matrix->counts);
    free(matrix->totals);
}

void matrix_find_sites(const struct event_sets *sets, const struct event *event,
                       struct counter_sites *out)
{
    out->sites.count = 0;
    vec_each_pointer (set, &sets->all) {
        if (!is_counter_set(set) || set->warming)
            continue;
        for (size_t slot = 0; slot < set->config.group.member_count; slot++)
            if (set->config.group.members[slot].event == event)
                vec_push(&out->sites, (struct counter_site){set, slot});
    }
}

struct counter_value matrix_site_value(struct counter_site site, const struct event_fds *fds)
{
    struct counter_value value = fds->slots[site.slot].delta;
    /* The kernel reads the two times apart, which must not scale what never waits for a counter. */
    const struct event *event = site.set->config.group.members[site.slot].event;
    if (!event->hardware && event->reach == REACH_THREAD && value.running)
        value.running = value.enabled;
    return value;
}

void matrix_set_total(struct count_matrix *matrix, size_t column, double count,
                      struct counter_value value, bool partial)
{
    const struct event *event = matrix->emitted->events.items[column].event;
    if (event->hardware && value.running < LEAST_TURN_NS &&
        value.running < value.enabled / LEAST_TURN_DIVISOR) {
        count = NAN;
        value.running = 0;
    }
    matrix->emitted->events.items[column].count = count;
    matrix->totals[column] = (struct total_record){
        .event = event->id,
        .status = isnan(count) ? STATUS_NOT_COUNTED
                  : partial    ? STATUS_PARTIAL
                               : STATUS_OK,
        .count = count * event->scale,
        .raw = (double)value.raw * event->scale,
        .enabled_ns = value.enabled,
        .running_ns = value.running,
    };
}

void matrix_set_derived_total(struct count_matrix *matrix, size_t column, double count,
                              bool partial)
{
    const struct total_record *clock = &matrix->totals[matrix->clock];
    const bool known = !isnan(count) && !isnan(clock->count);
    const struct counter_value value = {known ? (uint64_t)count : 0, clock->enabled_ns,
                                        known ? clock->enabled_ns : 0};
    matrix_set_total(matrix, column, known ? count : NAN, value, partial);
}

double matrix_mode_time(const struct event *event, double ns, struct mode_split split)
{
    if (!split.user && !split.kernel)
        return ns > 0 ? NAN : ns;
    const double user = round(ns * (double)split.user / (double)(split.user + split.kernel));
    return event->source == SOURCE_USER_TIME ? user : ns - user;
}

struct counts_record *matrix_emit_row(const struct count_matrix *matrix, size_t row,
                                      struct analyser_queue *queue, enum record_type type,
                                      uint32_t owner)
{
    const size_t columns = matrix->emitted->events.count;
    struct event_count *counts = queue_allocate(queue, columns * sizeof(*counts));
    size_t count = 0;
    for (size_t column = 0; column < columns; column++) {
        const struct event *event = matrix->emitted->events.items[column].event;
        const double entry = *matrix_at(matrix, row, column);
        if (!isnan(entry) && !isnan(matrix->totals[column].count))
            counts[count++] = (struct event_count){event->id, entry * event->scale};
    }
    struct counts_record *record = &queue_add_record(queue, type)->counts;
    *record = (struct counts_record){.owner = owner, .counts = counts, .count = count};
    for (size_t i = 0; i < THREAD_VALUE_COUNT; i++)
        record->values[i] = NAN;
    return record;
}

void matrix_emit_totals(const struct count_matrix *matrix, struct analyser_queue *queue)
{
    for (size_t column = 0; column < matrix->emitted->events.count; column++)
        if (matrix->totals[column].event)
            queue_add_record(queue, RECORD_TOTAL)->total = matrix->totals[column];
}
