#include "model/diff.h"

#include <string.h>

#include "model/pairing.h"
#include "model/store.h"

/* A change is significant beyond this many standard errors. */
#define SIGNIFICANT_ERRORS 3.0
/* One run has no spread of its own, so it is given the relative noise that is usual for its kind
 * of figure: with the above, about 15% for what depends on timing and 1% for work done. */
#define TIMING_NOISE 0.035
#define WORK_NOISE 0.0025
/* A function's change must also be this share of the whole, or rare ones would cry wolf. */
#define LEAST_SHARE 0.01

struct estimate {
    double value;
    double error; /* the standard error */
};

struct comparison {
    const struct snapshot *sides[2];
    struct query query;
    enum span span;
    bool per_second;
};

static void set_change(struct diff_row *row, struct estimate before, struct estimate after)
{
    const double change = after.value - before.value;
    row->before = before.value;
    row->after = after.value;
    row->change_percent = change == 0         ? 0
                          : before.value != 0 ? 100 * change / fabs(before.value)
                                              : NAN;
    row->significant = fabs(change) > SIGNIFICANT_ERRORS * hypot(before.error, after.error);
}

/* Few runs measure their own spread badly; this widens it much as Student's t does. */
static double error_of_mean(double stddev, uint32_t runs)
{
    return stddev / sqrt(runs) * (1 + 2.0 / (runs - 1));
}

static double noise_of(const struct snapshot_event *event)
{
    static const char *const work[] = {"instructions", "branches", "branch-instructions",
                                       "page-faults", "minor-faults"};
    for (size_t i = 0; i < COUNT_OF(work); i++)
        if (strcspn(event->canonical, ":") == strlen(work[i]) &&
            strncmp(event->canonical, work[i], strlen(work[i])) == 0)
            return WORK_NOISE;
    return TIMING_NOISE;
}

static struct estimate estimate_event(const struct comparison *comparison, size_t side,
                                      const struct snapshot_event *event)
{
    if (!event)
        return (struct estimate){NAN, NAN};
    const struct event_figures *figures = &event->figures[comparison->span];
    const uint32_t runs = comparison->sides[side]->runs;
    const bool exact = !comparison->per_second && figures->coverage == 1;
    struct estimate estimate = {figures->count, NAN};
    if (runs > 1)
        estimate.error = error_of_mean(event->stddev, runs);
    else if (!figures->low_coverage)
        estimate.error = hypot(figures->count * (exact ? noise_of(event) : TIMING_NOISE),
                               event->fractional ? 0 : sqrt(figures->count));
    if (comparison->per_second)
        estimate = (struct estimate){snapshot_rate(event, estimate.value, comparison->span),
                                     snapshot_rate(event, estimate.error, comparison->span)};
    return estimate;
}

static const struct snapshot_event *counterpart(const struct snapshot *snapshot,
                                                const struct snapshot_event *event)
{
    const ptrdiff_t index = snapshot_find_event(snapshot, event->canonical);
    return index < 0 ? NULL : &snapshot->events[index];
}

static void add_event(struct diff_rows *rows, const struct comparison *comparison,
                      const struct snapshot_event *before, const struct snapshot_event *after)
{
    const struct snapshot_event *either = after ? after : before;
    struct diff_row *row = &rows->rows[rows->count++];
    *row = (struct diff_row){.name = either->name, .unit = either->unit};
    set_change(row, estimate_event(comparison, 0, before), estimate_event(comparison, 1, after));
    /* One side counting the kernel too is no like for like either. */
    row->partial = before && after &&
                   (before->figures[comparison->span].status == STATUS_PARTIAL ||
                    after->figures[comparison->span].status == STATUS_PARTIAL ||
                    before->user_only != after->user_only);
    row->significant &= !row->partial;
}

static struct diff_rows compare_events(const struct comparison *comparison)
{
    const struct snapshot *before = comparison->sides[0];
    const struct snapshot *after = comparison->sides[1];
    struct diff_rows rows = {
        .rows = xcalloc(before->event_count + after->event_count, sizeof(*rows.rows))};
    for (size_t i = 0; i < after->event_count; i++)
        if (snapshot_lists_event(&after->events[i], comparison->span))
            add_event(&rows, comparison, counterpart(before, &after->events[i]), &after->events[i]);
    for (size_t i = 0; i < before->event_count; i++) {
        const struct snapshot_event *later = counterpart(after, &before->events[i]);
        if (snapshot_lists_event(&before->events[i], comparison->span) &&
            !(later && snapshot_lists_event(later, comparison->span)))
            add_event(&rows, comparison, &before->events[i], later);
    }
    return rows;
}

static struct estimate estimate_metric(const struct comparison *comparison, size_t side,
                                       struct diff_row *row)
{
    const struct snapshot *snapshot = comparison->sides[side];
    const ptrdiff_t index = snapshot_find_metric(snapshot, row->name);
    if (index < 0)
        return (struct estimate){NAN, NAN};
    const struct snapshot_metric *metric = &snapshot->metrics[index];
    const double value = metric->value[comparison->span];
    row->partial |= metric->partial[comparison->span];
    if (snapshot->runs > 1)
        return (struct estimate){value, error_of_mean(metric->stddev, snapshot->runs)};
    /* A metric is as rough as the roughest of its inputs. */
    double noise = TIMING_NOISE;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct estimate input = estimate_event(comparison, side, &snapshot->events[i]);
        if (snapshot_metric_uses(snapshot, (size_t)index, i) && input.value > 0)
            noise = fmax(noise, input.error / input.value);
    }
    /* A share that is near nothing moves by many times itself from run to run. */
    const double least = metric->unit == METRIC_PERCENT && store_of(snapshot)->recipes[index].timed;
    return (struct estimate){
        value, metric->low_coverage[comparison->span] ? NAN : fmax(fabs(value) * noise, least)};
}

static struct diff_rows compare_metrics(const struct comparison *comparison)
{
    struct diff_rows rows = {.rows = xcalloc((size_t)2 * MAX_METRICS, sizeof(*rows.rows))};
    for (size_t side = 2; side-- > 0;) {
        for (size_t i = 0; i < comparison->sides[side]->metric_count; i++) {
            const struct snapshot_metric *metric = &comparison->sides[side]->metrics[i];
            if (diff_find(&rows, metric->name))
                continue;
            struct diff_row *row = &rows.rows[rows.count++];
            *row = (struct diff_row){.name = metric->name, .unit = "", .metric_unit = metric->unit};
            const struct estimate before = estimate_metric(comparison, 0, row);
            set_change(row, before, estimate_metric(comparison, 1, row));
            row->significant &= !row->partial;
        }
    }
    return rows;
}

static struct estimate estimate_cost(const struct comparison *comparison, size_t side,
                                     const struct symbol_table *table, double weight,
                                     double samples)
{
    const struct snapshot *snapshot = comparison->sides[side];
    const size_t event = (size_t)(snapshot->leading - snapshot->events);
    double scale = store_of(snapshot)->samplings[event].scale[comparison->query.window];
    if (comparison->query.source == SOURCE_WAITS)
        scale = 1;
    if (comparison->per_second)
        scale = table->totals.seconds > 0 ? scale / table->totals.seconds : NAN;
    const double runs = fmax(snapshot->runs, 1);
    /* A function without samples may still cost about one period. */
    const double period =
        table->totals.samples > 0 ? table->totals.weight / table->totals.samples : 0;
    const double chance = samples > 0 ? weight / sqrt(samples * runs) : period / runs;
    const double cost = weight * scale;
    return (struct estimate){comparison->per_second ? cost : rint(cost),
                             hypot(chance * scale, cost * TIMING_NOISE / sqrt(runs))};
}

static void add_symbol(struct diff_rows *rows, const struct comparison *comparison,
                       const struct pairing *pairing, const struct symbol_row *const pair[2])
{
    struct estimate costs[2];
    double whole = 0;
    for (size_t side = 0; side < 2; side++) {
        const struct symbol_table *table = &pairing->tables[side];
        costs[side] = estimate_cost(comparison, side, table, pair[side] ? pair[side]->self : 0,
                                    pair[side] ? pair[side]->samples : 0);
        whole = fmax(whole, estimate_cost(comparison, side, table, table->totals.weight, 1).value);
    }
    const struct symbol_row *either = pair[1] ? pair[1] : pair[0];
    struct diff_row *row = &rows->rows[rows->count++];
    *row = (struct diff_row){
        .name = either->function->name,
        .module = either->module->path,
        .unit =
            comparison->query.source == SOURCE_WAITS ? "ns" : comparison->sides[1]->leading->unit,
        .function = pair[1] ? pair[1]->function->id : 0,
    };
    set_change(row, costs[0], costs[1]);
    /* Nameless code of another build cannot be told from code that came or went. */
    const bool unknown = either->function->nameless && !(pair[0] && pair[1]);
    row->significant &= !unknown && fabs(row->after - row->before) >= LEAST_SHARE * whole;
}

static int compare_changes(const void *left, const void *right)
{
    const struct diff_row *a = left;
    const struct diff_row *b = right;
    const double a_change = fabs(a->after - a->before);
    const double b_change = fabs(b->after - b->before);
    if (a_change > b_change || a_change < b_change)
        return COMPARE(b_change, a_change);
    const int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : strcmp(a->module, b->module);
}

static struct diff_rows list_pairs(const struct comparison *comparison,
                                   const struct pairing *pairing)
{
    const struct symbol_table *tables = pairing->tables;
    struct diff_rows rows = {.rows =
                                 xcalloc(tables[0].count + tables[1].count, sizeof(*rows.rows))};
    for (size_t side = 0; side < 2; side++) {
        for (size_t row = 0; row < tables[side].count && tables[side].rows[row].self > 0; row++) {
            const size_t partner = pairing->partners[side][row];
            const struct symbol_row *pair[2] = {partner ? &tables[0].rows[partner - 1] : NULL,
                                                NULL};
            if (side == 0 && partner)
                continue;
            pair[side] = &tables[side].rows[row];
            add_symbol(&rows, comparison, pairing, pair);
        }
    }
    qsort(rows.rows, rows.count, sizeof(*rows.rows), compare_changes);
    return rows;
}

static struct diff_rows compare_symbols(const struct comparison *comparison)
{
    struct pairing pairing = pairing_make(comparison->sides, &comparison->query);
    const struct diff_rows rows = list_pairs(comparison, &pairing);
    pairing_free(&pairing);
    return rows;
}

static const char *symbol_obstacle(const struct snapshot *before, const struct snapshot *after)
{
    if (!before->leading || !after->leading)
        return "functions are not compared, since a run has no samples; record without --no-sample";
    const bool clocks =
        strcmp(before->leading->unit, "ns") == 0 && strcmp(after->leading->unit, "ns") == 0;
    if (!clocks && strcmp(before->leading->canonical, after->leading->canonical) != 0)
        return "functions are not compared, since different events were sampled; use the same -s";
    if (before->samples_user_only != after->samples_user_only)
        return "functions are not compared, since only one run sampled the kernel; "
               "record both with the same privileges";
    return NULL;
}

static struct diff *compare(const struct comparison *comparison)
{
    struct diff *diff = xcalloc(1, sizeof(*diff));
    diff->before = snapshot_retain(comparison->sides[0]);
    diff->after = snapshot_retain(comparison->sides[1]);
    diff->events = compare_events(comparison);
    diff->metrics = compare_metrics(comparison);
    diff->notice = symbol_obstacle(diff->before, diff->after);
    if (!diff->notice)
        diff->symbols = compare_symbols(comparison);
    return diff;
}

struct diff *diff_runs(const struct snapshot *before, const struct snapshot *after)
{
    return compare(
        &(struct comparison){{before, after}, {.window = WINDOW_TOTAL}, SPAN_TOTAL, false});
}

struct diff *diff_rates(const struct snapshot *before, const struct snapshot *after,
                        const struct query *query)
{
    return compare(&(struct comparison){{before, after}, *query, window_span(query->window), true});
}

void diff_free(struct diff *diff)
{
    if (!diff)
        return;
    snapshot_release(diff->before);
    snapshot_release(diff->after);
    free(diff->events.rows);
    free(diff->metrics.rows);
    free(diff->symbols.rows);
    free(diff);
}

const struct diff_row *diff_find(const struct diff_rows *rows, const char *name)
{
    for (size_t i = 0; i < rows->count; i++)
        if (strcmp(rows->rows[i].name, name) == 0)
            return &rows->rows[i];
    return NULL;
}

const struct diff_row *diff_find_function(const struct diff *diff, uint32_t function)
{
    for (size_t i = 0; function && i < diff->symbols.count; i++)
        if (diff->symbols.rows[i].function == function)
            return &diff->symbols.rows[i];
    return NULL;
}
