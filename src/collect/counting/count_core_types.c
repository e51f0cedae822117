#include "collect/counting/count_core_types.h"

#include <math.h>

static const struct cpuset *core_type_of(struct counter_site site)
{
    return site.set->config.group.members[site.slot].part.cpus;
}

/* The column of the time on a core type, or -1. */
static ptrdiff_t find_clock(const struct count_matrix *matrix, const struct cpuset *core_type)
{
    for (size_t column = 0; core_type && column < matrix->emitted->events.count; column++) {
        const struct event *event = matrix->emitted->events.items[column].event;
        const struct total_record *total = &matrix->totals[column];
        if (is_core_type_clock(event) && event->core_type == core_type && total->event &&
            !isnan(total->count))
            return (ptrdiff_t)column;
    }
    return -1;
}

bool core_types_timed(const struct count_matrix *matrix, const struct counter_sites *where)
{
    vec_each (site, &where->sites)
        if (!site->set->config.group.hardware || find_clock(matrix, core_type_of(*site)) < 0)
            return false;
    return where->sites.count && where->sites.count <= MOST_CORE_TYPES;
}

void core_types_set_part(struct count_matrix *matrix, const struct event *whole,
                         const struct cpuset *core_type, struct scaled_total total)
{
    for (size_t column = 0; column < matrix->emitted->events.count; column++) {
        const struct event *event = matrix->emitted->events.items[column].event;
        if (event->whole == whole && event->core_type == core_type)
            matrix_set_total(matrix, column, total.count, total.value, false);
    }
}

void core_types_finish_part(struct count_matrix *matrix, size_t column)
{
    const struct event *whole = matrix->emitted->events.items[column].event->whole;
    struct total_record *part = &matrix->totals[column];
    for (size_t i = 0; i < matrix->emitted->events.count; i++)
        if (matrix->totals[i].event == whole->id && part->status == STATUS_OK)
            part->status = matrix->totals[i].status;
}

/* The kernel calls an event enabled wherever its thread runs, so each type's own time comes from
 * the clocks. They are read apart from the counters, so they only share out the time that no
 * counter saw, and counts that were not multiplexed stay exact. */
static void share_enabled(struct counter_value *values, const double *ns, size_t count,
                          bool on_every_type)
{
    struct counter_value joined = {0};
    double unseen[MOST_CORE_TYPES] = {0};
    double all_unseen = 0;
    for (size_t i = 0; i < count; i++) {
        counter_value_join(&joined, values[i]);
        all_unseen += unseen[i] = fmax(ns[i] - (double)values[i].running, 0);
    }
    const double missed =
        counter_value_whole(joined) ? 0 : (double)(joined.enabled - joined.running);
    for (size_t i = 0; i < count; i++) {
        const double share = all_unseen > 0 ? unseen[i] / all_unseen : 1 / (double)count;
        values[i].enabled = values[i].running +
                            (uint64_t)(on_every_type ? missed * share : fmin(unseen[i], missed));
    }
}

/* A row without a clock of its own is taken to have moved about like the whole target. */
static double time_on(const struct count_matrix *matrix, size_t row, size_t clock,
                      struct counter_value value)
{
    const double ns = *matrix_at(matrix, row, clock);
    return isnan(ns) ? (double)value.enabled * matrix->totals[clock].count /
                           matrix->totals[matrix->clock].count
                     : ns;
}

/* Time on a core type where the event never had a counter takes the rate of the others. */
static struct scaled_total add_up(const struct scaled_total *types, size_t count)
{
    struct scaled_total sum = {0};
    uint64_t counted_ns = 0;
    for (size_t i = 0; i < count; i++) {
        counter_value_add(&sum.value, types[i].value);
        sum.count += fmax(types[i].count, 0);
        counted_ns += isnan(types[i].count) ? 0 : types[i].value.enabled;
    }
    if (counted_ns < sum.value.enabled)
        sum.count = counted_ns ? round(sum.count * (double)sum.value.enabled / (double)counted_ns)
                               : (double)NAN;
    return sum;
}

struct scaled_total core_types_scale(struct count_matrix *matrix, const struct scaling_input *input,
                                     const struct core_type_counts *counts)
{
    struct emitted_event *entry = &matrix->emitted->events.items[counts->column];
    const bool on_every_type = entry->event->reach == REACH_THREAD;
    const size_t types = counts->where->sites.count;
    const size_t rows = input->row_count;
    size_t clocks[MOST_CORE_TYPES];
    double inherited_ns[MOST_CORE_TYPES] = {0};
    struct counter_value inherited[MOST_CORE_TYPES] = {0};
    for (size_t type = 0; type < types; type++) {
        clocks[type] = (size_t)find_clock(matrix, core_type_of(counts->where->sites.items[type]));
        inherited_ns[type] = matrix->totals[clocks[type]].count;
        inherited[type] = counts->inherited[type];
    }

    struct scaled_row *by_type = xcalloc(types * rows, sizeof(*by_type));
    for (size_t row = 0; row < rows; row++) {
        const bool also_inherited = input->rows[row].also_inherited;
        struct counter_value values[MOST_CORE_TYPES] = {0};
        double ns[MOST_CORE_TYPES] = {0};
        for (size_t type = 0; type < types; type++) {
            values[type] = counts->rows[row * types + type];
            ns[type] = time_on(matrix, counts->places[row], clocks[type], values[type]);
        }
        share_enabled(values, ns, types, on_every_type);
        for (size_t type = 0; type < types; type++) {
            by_type[type * rows + row] = (struct scaled_row){values[type], also_inherited, 0};
            inherited_ns[type] -= also_inherited ? 0 : (double)values[type].enabled;
        }
    }
    share_enabled(inherited, inherited_ns, types, on_every_type);

    struct scaled_total totals[MOST_CORE_TYPES] = {0};
    for (size_t type = 0; type < types; type++) {
        const struct scaling_input one = {.inherited = inherited[type],
                                          .rows = &by_type[type * rows],
                                          .row_count = rows,
                                          .ran_ns = (uint64_t)matrix->totals[clocks[type]].count,
                                          .skew_ns = input->skew_ns};
        totals[type] = scale_event_counts(&one, &entry->carry[type]);
        core_types_set_part(matrix, entry->event, core_type_of(counts->where->sites.items[type]),
                            totals[type]);
    }
    struct scaled_total total = add_up(totals, types);
    double in_rows = 0;
    for (size_t row = 0; row < rows; row++) {
        for (size_t type = 0; type < types; type++)
            totals[type] = (struct scaled_total){by_type[type * rows + row].count,
                                                 by_type[type * rows + row].value};
        input->rows[row].count = add_up(totals, types).count;
        in_rows += fmax(input->rows[row].count, 0);
    }
    total.count = in_rows > total.count ? in_rows : total.count;
    free(by_type);
    return total;
}
