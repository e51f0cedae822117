#include "model/compare/diff_counts.h"

#include "base/os/clock.h"
#include "model/storage/snapshot_storage.h"

/* Waking a thread is late by about this much, however short the run. */
#define SCHEDULING_NOISE_NS 1e6

static double noise_of(const struct snapshot_event *event)
{
    const bool work = event->known == KNOWN_INSTRUCTIONS || event->known == KNOWN_BRANCHES ||
                      event->known == KNOWN_PAGE_FAULTS || event->known == KNOWN_MINOR_FAULTS;
    return work ? WORK_NOISE : TIMING_NOISE;
}

/* With the error that comes from one run differing from the next. */
static struct estimate estimate_noise(const struct comparison *comparison, size_t side,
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

/* A measured spread includes the error of scaling, but a few runs may agree by luck. */
static struct estimate add_margin(struct estimate estimate, double margin, uint32_t runs)
{
    if (margin > 0 && !isnan(estimate.error))
        estimate.error = (runs > 1 ? fmax : hypot)(estimate.error, margin / MARGIN_ERRORS);
    return estimate;
}

static struct estimate estimate_event(const struct comparison *comparison, size_t side,
                                      const struct snapshot_event *event)
{
    double margin = event ? event->figures[comparison->span].margin : NAN;
    if (event && comparison->per_second)
        margin = snapshot_rate(event, margin, comparison->span);
    return add_margin(estimate_noise(comparison, side, event), margin,
                      comparison->sides[side]->runs);
}

static const struct snapshot_event *counterpart(const struct snapshot *snapshot,
                                                const struct snapshot_event *event)
{
    const ptrdiff_t index = snapshot_find_event(snapshot, event->canonical);
    return index < 0 ? NULL : &snapshot->events[index];
}

struct diff_row diff_event(const struct comparison *comparison, const struct snapshot_event *before,
                           const struct snapshot_event *after)
{
    const struct snapshot_event *either = after ? after : before;
    struct diff_row row = {.name = either->name, .unit = either->unit};
    /* Nor are they comparable if only one side counted the kernel. */
    row.partial = before && after &&
                  (before->figures[comparison->span].status == STATUS_PARTIAL ||
                   after->figures[comparison->span].status == STATUS_PARTIAL ||
                   before->user_only != after->user_only);
    diff_set_change(&row, estimate_event(comparison, 0, before),
                    estimate_event(comparison, 1, after));
    return row;
}

struct diff_rows diff_events(const struct comparison *comparison)
{
    const struct snapshot *before = comparison->sides[0];
    const struct snapshot *after = comparison->sides[1];
    struct diff_rows rows = {
        .rows = xcalloc(before->event_count + after->event_count, sizeof(*rows.rows))};
    for (size_t i = 0; i < after->event_count; i++)
        if (snapshot_lists_event(&after->events[i], comparison->span))
            rows.rows[rows.count++] =
                diff_event(comparison, counterpart(before, &after->events[i]), &after->events[i]);
    for (size_t i = 0; i < before->event_count; i++) {
        const struct snapshot_event *later = counterpart(after, &before->events[i]);
        if (snapshot_lists_event(&before->events[i], comparison->span) &&
            !(later && snapshot_lists_event(later, comparison->span)))
            rows.rows[rows.count++] = diff_event(comparison, &before->events[i], later);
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
    const double margin = metric->margin[comparison->span];
    if (snapshot->runs > 1)
        return add_margin((struct estimate){value, error_of_mean(metric->stddev, snapshot->runs)},
                          margin, snapshot->runs);
    /* A metric is as noisy as the noisiest of its inputs. */
    double noise = TIMING_NOISE;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct estimate input = estimate_noise(comparison, side, &snapshot->events[i]);
        if (snapshot_metric_uses(snapshot, (size_t)index, i) && input.value > 0)
            noise = fmax(noise, input.error / input.value);
    }
    /* A tiny share of the time varies by many times itself, so its error is at least a point. */
    const double least =
        metric->unit == METRIC_PERCENT && storage_of(snapshot)->formulas[index].timed;
    const double error =
        metric->low_coverage[comparison->span] ? NAN : fmax(fabs(value) * noise, least);
    return add_margin((struct estimate){value, error}, margin, snapshot->runs);
}

struct diff_rows diff_metrics(const struct comparison *comparison)
{
    struct diff_rows rows = {.rows = xcalloc((size_t)2 * MAX_METRICS, sizeof(*rows.rows))};
    for (size_t side = 2; side-- > 0;) {
        for (size_t i = 0; i < comparison->sides[side]->metric_count; i++) {
            const struct snapshot_metric *metric = &comparison->sides[side]->metrics[i];
            if (diff_find(&rows, metric->name))
                continue;
            struct diff_row *row = &rows.rows[rows.count++];
            *row = (struct diff_row){
                .name = metric->name, .unit = unit_named(""), .metric_unit = metric->unit};
            const struct snapshot *other = comparison->sides[1 - side];
            const ptrdiff_t twin = snapshot_find_metric(other, metric->name);
            row->partial |= twin >= 0 && other->metrics[twin].user_only != metric->user_only;
            const struct estimate before = estimate_metric(comparison, 0, row);
            diff_set_change(row, before, estimate_metric(comparison, 1, row));
        }
    }
    return rows;
}

static struct estimate estimate_elapsed(const struct snapshot *snapshot)
{
    const double seconds = snapshot->seconds[SPAN_TOTAL];
    if (snapshot->runs > 1)
        return (struct estimate){seconds, error_of_mean(snapshot->seconds_stddev, snapshot->runs)};
    return (struct estimate){seconds,
                             hypot(seconds * TIMING_NOISE, SCHEDULING_NOISE_NS / NS_PER_S)};
}

static bool is_off_cpu(enum thread_value value)
{
    return value == THREAD_BLOCKED_NS || value == THREAD_RUNQUEUE_NS;
}

static struct estimate estimate_thread_value(const struct comparison *comparison, size_t side,
                                             enum thread_value value)
{
    const struct snapshot *snapshot = comparison->sides[side];
    const double sum = storage_of(snapshot)->value_sums[value];
    const bool off_cpu = is_off_cpu(value);
    const double seconds = (off_cpu ? snapshot->off_cpu_seconds : snapshot->seconds)[SPAN_TOTAL];
    const bool timed = thread_values[value].unit.kind == UNIT_NS;
    const double noise =
        snapshot->runs > 1
            ? error_of_mean(storage_of(snapshot)->value_stddevs[value], snapshot->runs)
            : (timed ? fmax(sum, seconds * NS_PER_S) : sum) * TIMING_NOISE;
    /* A few runs may agree by luck. */
    const double error = hypot(noise, timed ? SCHEDULING_NOISE_NS : sqrt(sum));
    const double divisor = comparison->per_second ? seconds : 1;
    return (struct estimate){sum / divisor, error / divisor};
}

struct diff_row diff_thread_value(const struct comparison *comparison, enum thread_value value)
{
    struct diff_row row = {.name = thread_values[value].name, .unit = thread_values[value].unit};
    diff_set_change(&row, estimate_thread_value(comparison, 0, value),
                    estimate_thread_value(comparison, 1, value));
    return row;
}

struct diff_rows diff_times(const struct comparison *comparison)
{
    const struct snapshot *const *sides = comparison->sides;
    struct diff_rows rows = {xcalloc(1 + THREAD_VALUE_COUNT, sizeof(*rows.rows)), 1};
    /* How long somebody chose to watch says nothing about the target. */
    rows.rows[0] = (struct diff_row){
        .name = "elapsed_s", .unit = unit_named("s"), .partial = comparison->per_second};
    diff_set_change(&rows.rows[0], estimate_elapsed(sides[0]), estimate_elapsed(sides[1]));
    for (enum thread_value value = 0; value < THREAD_VALUE_COUNT; value++) {
        struct diff_row *row = &rows.rows[rows.count];
        *row = diff_thread_value(comparison, value);
        if (is_off_cpu(value) && !(sides[0]->off_cpu && sides[1]->off_cpu))
            diff_set_change(row, (struct estimate){sides[0]->off_cpu ? row->before : NAN, NAN},
                            (struct estimate){sides[1]->off_cpu ? row->after : NAN, NAN});
        rows.count +=
            sides[0]->off_cpu || sides[1]->off_cpu || !isnan(row->before) || !isnan(row->after);
    }
    return rows;
}
