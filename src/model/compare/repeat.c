#include "model/compare/repeat.h"

#include "model/compare/repeat_samples.h"

#define MAX_THREADS (1 << 14) /* those beyond it stay unattributed */

/* A running mean and spread, by Welford's method. One run without a value spoils it. */
struct running_spread {
    double mean;
    double squares;
    uint32_t count;
};

struct event_sums {
    struct running_spread count;
    struct event_figures sums; /* with the worst status, and low coverage if any run had it */
    double margin_squares;
    double seconds;
    double sampled_seconds;
    double scale;
};

struct thread_sums {
    struct snapshot_thread thread; /* with the sums of its values */
    double *counts;
};

/* Events and metrics keep the positions that they have in the first run. */
struct repeat {
    const struct snapshot *first;
    uint64_t unix_ns;
    uint32_t runs;
    int32_t exit_code;
    double elapsed_s;
    struct running_spread seconds;
    struct running_spread values[THREAD_VALUE_COUNT]; /* summed over the threads */
    struct running_spread peak;
    bool peak_from_ticks;
    struct sampling_figures sampling;
    struct overhead_figures overhead;
    struct event_sums events[MAX_EVENTS];
    struct running_spread metrics[MAX_METRICS];
    double metric_margin_squares[MAX_METRICS];
    bool metric_partial[MAX_METRICS];
    bool metric_low_coverage[MAX_METRICS];
    VEC(struct thread_sums) threads;
    struct map thread_index; /* by name and rank among namesakes */
    VEC(double *) cpus;      /* as in the first run */
    struct repeat_samples samples;
};

static void spread_add(struct running_spread *spread, double value)
{
    const double step = value - spread->mean;
    spread->mean += step / ++spread->count;
    spread->squares += step * (value - spread->mean);
}

static double spread_stddev(const struct running_spread *spread)
{
    return spread->count > 1 ? sqrt(spread->squares / (spread->count - 1)) : NAN;
}

struct repeat *repeat_create(void)
{
    struct repeat *repeat = xcalloc(1, sizeof(*repeat));
    repeat->samples.dictionary = dictionary_create();
    return repeat;
}

void repeat_destroy(struct repeat *repeat)
{
    if (!repeat)
        return;
    snapshot_release(repeat->first);
    vec_each (sums, &repeat->threads)
        free(sums->counts);
    vec_free(&repeat->threads);
    vec_each (counts, &repeat->cpus)
        free(*counts);
    vec_free(&repeat->cpus);
    map_free(&repeat->thread_index);
    repeat_samples_free(&repeat->samples);
    free(repeat);
}

/* For each event of the first run, its position in this one, or -1. */
static void match_events(const struct snapshot *first, const struct snapshot *run,
                         ptrdiff_t positions[MAX_EVENTS])
{
    for (size_t i = 0; i < first->event_count; i++) {
        const char *name = first->events[i].name;
        const bool same = i < run->event_count && strcmp(run->events[i].name, name) == 0;
        positions[i] = same ? (ptrdiff_t)i : snapshot_find_event(run, name);
    }
}

static void add_event(struct event_sums *event, const struct snapshot *run, ptrdiff_t position)
{
    if (position < 0) {
        spread_add(&event->count, NAN);
        event->sums.status = STATUS_NOT_COUNTED;
        event->margin_squares = NAN;
        return;
    }
    const struct event_figures *figures = &run->events[position].figures[SPAN_TOTAL];
    spread_add(&event->count, figures->count);
    event->sums.status =
        figures->status > event->sums.status ? figures->status : event->sums.status;
    event->sums.count += figures->count;
    event->margin_squares += pow(figures->margin, 2);
    event->sums.raw += figures->raw;
    event->sums.enabled_ns += figures->enabled_ns;
    event->sums.running_ns += figures->running_ns;
    event->sums.coverage += figures->coverage;
    event->sums.low_coverage |= figures->low_coverage;
    event->seconds += run->events[position].seconds[SPAN_TOTAL];
    event->sampled_seconds += storage_of(run)->samplings[position].seconds[WINDOW_TOTAL];
    event->scale += storage_of(run)->samplings[position].scale[WINDOW_TOTAL];
}

static void add_metrics(struct repeat *repeat, const struct snapshot *run)
{
    for (size_t i = 0; i < repeat->first->metric_count; i++) {
        const ptrdiff_t at = snapshot_find_metric(run, repeat->first->metrics[i].name);
        spread_add(&repeat->metrics[i], at < 0 ? NAN : run->metrics[at].value[SPAN_TOTAL]);
        repeat->metric_margin_squares[i] +=
            at < 0 ? NAN : pow(run->metrics[at].margin[SPAN_TOTAL], 2);
        repeat->metric_partial[i] |= at >= 0 && run->metrics[at].partial[SPAN_TOTAL];
        repeat->metric_low_coverage[i] |= at >= 0 && run->metrics[at].low_coverage[SPAN_TOTAL];
    }
}

static double *unmeasured_row(const struct repeat *repeat)
{
    double *row = xcalloc(repeat->first->event_count, sizeof(*row));
    for (size_t i = 0; i < repeat->first->event_count; i++)
        row[i] = NAN;
    return row;
}

static void add_row(const struct repeat *repeat, double *sums, const double *counts,
                    const ptrdiff_t *positions)
{
    for (size_t i = 0; i < repeat->first->event_count; i++)
        add_measured(&sums[i], positions[i] < 0 ? NAN : counts[positions[i]]);
}

static struct thread_sums new_thread(const struct repeat *repeat,
                                     const struct snapshot_thread *like)
{
    struct snapshot_thread thread = unmeasured_thread((uint32_t)repeat->threads.count + 1);
    thread.pid = like->pid;
    thread.tid = like->tid;
    thread.state = like->state;
    thread.exited = like->exited;
    thread.name = dictionary_keep(repeat->samples.dictionary, like->name);
    return (struct thread_sums){thread, unmeasured_row(repeat)};
}

/* Fills `ids` with the id that each of the run's threads has here. */
static void add_threads(struct repeat *repeat, const struct snapshot *run,
                        const ptrdiff_t *positions, struct map *ids)
{
    struct map namesakes = {0};
    for (size_t i = 0; i < run->thread_count; i++) {
        const struct snapshot_thread *thread = &run->threads[i];
        const uint64_t name = hash_text(thread->name);
        map_put(&namesakes, name, map_get(&namesakes, name) + 1);
        const uint64_t key = name + map_get(&namesakes, name);
        if (repeat->threads.count == MAX_THREADS && !map_get(&repeat->thread_index, key))
            continue;
        struct thread_sums *sums = vec_find_or_add(&repeat->threads, &repeat->thread_index, key,
                                                   new_thread(repeat, thread));
        for (size_t value = 0; value < THREAD_VALUE_COUNT; value++)
            add_measured(&sums->thread.values[value][SPAN_TOTAL],
                         thread->values[value][SPAN_TOTAL]);
        add_row(repeat, sums->counts, thread->counts[SPAN_TOTAL], positions);
        map_put(ids, thread->id, sums->thread.id);
    }
    map_free(&namesakes);
}

static void add_cpus(struct repeat *repeat, const struct snapshot *run, const ptrdiff_t *positions)
{
    while (repeat->cpus.count < repeat->first->cpu_count)
        vec_push(&repeat->cpus, unmeasured_row(repeat));
    for (size_t i = 0; i < repeat->cpus.count && i < run->cpu_count; i++)
        if (run->cpus[i].cpu == repeat->first->cpus[i].cpu)
            add_row(repeat, repeat->cpus.items[i], run->cpus[i].counts[SPAN_TOTAL], positions);
}

void repeat_add(struct repeat *repeat, const struct snapshot *summary)
{
    if (!repeat->runs++)
        repeat->first = snapshot_retain(summary);
    repeat->unix_ns = summary->unix_ns;
    if (!repeat->exit_code)
        repeat->exit_code = summary->exit_code;
    repeat->elapsed_s += summary->elapsed_s;
    spread_add(&repeat->seconds, summary->seconds[SPAN_TOTAL]);
    for (enum thread_value value = 0; value < THREAD_VALUE_COUNT; value++)
        spread_add(&repeat->values[value], storage_of(summary)->value_sums[value]);
    spread_add(&repeat->peak, storage_of(summary)->peak_resident_bytes);
    repeat->peak_from_ticks |= !storage_of(summary)->peak_from_kernel;
    add_sampling(&repeat->sampling, summary->sampling[SPAN_TOTAL]);
    mix_overhead(&repeat->overhead, summary->overhead[SPAN_TOTAL], 1.0 / repeat->runs);

    ptrdiff_t positions[MAX_EVENTS] = {0};
    match_events(repeat->first, summary, positions);
    add_metrics(repeat, summary);
    add_cpus(repeat, summary, positions);
    struct map thread_ids = {0};
    add_threads(repeat, summary, positions, &thread_ids);
    const struct query query = {.window = WINDOW_TOTAL, .source = SOURCE_WAITS};
    repeat_samples_add(&repeat->samples, summary, scan_source(summary, &query), 0, &thread_ids);
    repeat_samples_add(&repeat->samples, summary, scan_kind(summary, &query, BUCKET_ACCESS), 0,
                       &thread_ids);
    for (size_t i = 0; i < repeat->first->event_count; i++) {
        add_event(&repeat->events[i], summary, positions[i]);
        if (positions[i] >= 0)
            repeat_samples_add(&repeat->samples, summary,
                               scan_event(summary, &query, (size_t)positions[i]),
                               storage_of(repeat->first)->samplings[i].serial, &thread_ids);
    }
    repeat_samples_add_costs(&repeat->samples, summary);
    map_free(&thread_ids);
}

static void publish_events(const struct repeat *repeat, struct snapshot_storage *storage)
{
    struct snapshot *snapshot = &storage->snapshot;
    const struct snapshot *first = repeat->first;
    const double runs = repeat->runs;
    struct snapshot_event *events =
        storage_copy(storage, first->events, first->event_count, sizeof(*events));
    struct event_sampling *samplings =
        storage_copy(storage, storage_of(first)->samplings, first->event_count, sizeof(*samplings));
    for (size_t i = 0; i < first->event_count; i++) {
        const struct event_sums *event = &repeat->events[i];
        events[i].figures[SPAN_TOTAL] = (struct event_figures){
            .status = event->sums.status,
            .count = isnan(event->count.mean) ? NAN : event->sums.count / runs,
            .margin = sqrt(event->margin_squares) / runs,
            .raw = event->sums.raw / runs,
            .enabled_ns = rint(event->sums.enabled_ns / runs),
            .running_ns = rint(event->sums.running_ns / runs),
            .coverage = event->sums.coverage / runs,
            .low_coverage = event->sums.low_coverage,
        };
        events[i].stddev = spread_stddev(&event->count);
        events[i].seconds[SPAN_TOTAL] = event->seconds / runs;
        samplings[i].seconds[WINDOW_TOTAL] = event->sampled_seconds / runs;
        samplings[i].scale[WINDOW_TOTAL] = event->scale / runs;
    }
    snapshot->events = events;
    snapshot->leading = first->leading ? events + (first->leading - first->events) : NULL;
    snapshot->data_event = first->data_event ? events + (first->data_event - first->events) : NULL;
    storage->samplings = samplings;
}

static void publish_metrics(const struct repeat *repeat, struct snapshot_storage *storage)
{
    const struct snapshot *first = repeat->first;
    struct snapshot_metric *metrics =
        storage_copy(storage, first->metrics, first->metric_count, sizeof(*metrics));
    struct bound_formula *formulas = storage_copy(
        storage, storage_of(first)->formulas, storage_of(first)->formula_count, sizeof(*formulas));
    double means[MAX_EVENTS] = {0};
    for (size_t i = 0; i < first->event_count; i++)
        means[i] = storage->snapshot.events[i].figures[SPAN_TOTAL].count;
    for (size_t i = 0; i < first->metric_count; i++) {
        /* A ratio of means agrees with the counts and the rows beside it; a mean of ratios would
         * not. */
        metrics[i].value[SPAN_TOTAL] =
            formulas[i].aligned ? bound_formula_evaluate(formulas, i, means, repeat->seconds.mean)
                                : repeat->metrics[i].mean;
        metrics[i].margin[SPAN_TOTAL] = sqrt(repeat->metric_margin_squares[i]) / repeat->runs;
        metrics[i].stddev = spread_stddev(&repeat->metrics[i]);
        metrics[i].partial[SPAN_TOTAL] = repeat->metric_partial[i];
        metrics[i].low_coverage[SPAN_TOTAL] = repeat->metric_low_coverage[i];
        formulas[i].seconds = repeat->seconds.mean;
    }
    storage->snapshot.metrics = metrics;
    storage->formulas = formulas;
    storage->function_formulas = storage_of(first)->function_formulas;
}

static const double *mean_row(const struct repeat *repeat, struct snapshot_storage *storage,
                              const double *sums)
{
    double *row = storage_allocate(storage, storage->snapshot.event_count, sizeof(*row));
    for (size_t i = 0; i < storage->snapshot.event_count; i++)
        row[i] = sums && !isnan(repeat->events[i].count.mean) ? sums[i] / repeat->runs : NAN;
    return row;
}

static void publish_rows(const struct repeat *repeat, struct snapshot_storage *storage)
{
    const double *no_interval = mean_row(repeat, storage, NULL);
    struct snapshot_thread *threads =
        storage_allocate(storage, repeat->threads.count, sizeof(*threads));
    for (size_t i = 0; i < repeat->threads.count; i++) {
        threads[i] = repeat->threads.items[i].thread;
        threads[i].counts[SPAN_INTERVAL] = no_interval;
        threads[i].counts[SPAN_TOTAL] = mean_row(repeat, storage, repeat->threads.items[i].counts);
        for (size_t value = 0; value < THREAD_VALUE_COUNT; value++)
            threads[i].values[value][SPAN_TOTAL] =
                rint(threads[i].values[value][SPAN_TOTAL] / repeat->runs);
    }
    storage->snapshot.programs = NULL;
    storage->snapshot.program_count = 0;
    storage->snapshot.runs_counted = false;
    storage->snapshot.threads = threads;
    storage->snapshot.thread_count = repeat->threads.count;
    struct snapshot_cpu *cpus =
        storage_copy(storage, repeat->first->cpus, repeat->cpus.count, sizeof(*cpus));
    for (size_t i = 0; i < repeat->cpus.count; i++)
        cpus[i].counts[SPAN_TOTAL] = mean_row(repeat, storage, repeat->cpus.items[i]);
    storage->snapshot.cpus = cpus;
    storage_settle_unattributed(storage);
}

/* Rounded up, so that a loss in one run is not averaged away. */
static uint64_t mean_of(uint64_t sum, uint32_t runs)
{
    return sum / runs + (sum % runs != 0);
}

const struct snapshot *repeat_summary(const struct repeat *repeat)
{
    if (!repeat->runs)
        return NULL;
    struct snapshot_storage *storage = storage_create();
    struct snapshot *snapshot = &storage->snapshot;
    storage_hold(storage, repeat->first);
    *snapshot = *repeat->first;
    snapshot->runs = repeat->runs;
    snapshot->unix_ns = repeat->unix_ns;
    snapshot->exit_code = repeat->exit_code;
    snapshot->elapsed_s = repeat->elapsed_s / repeat->runs;
    snapshot->seconds[SPAN_TOTAL] = repeat->seconds.mean;
    snapshot->off_cpu_seconds[SPAN_TOTAL] = snapshot_has_times(snapshot) ? repeat->seconds.mean : 0;
    for (enum evidence_kind kind = 0; kind < EVIDENCE_COUNT; kind++)
        snapshot->evidence_seconds[kind][SPAN_TOTAL] =
            snapshot_has(snapshot, kind) ? repeat->seconds.mean : 0;
    snapshot->seconds_stddev = spread_stddev(&repeat->seconds);
    for (enum thread_value value = 0; value < THREAD_VALUE_COUNT; value++) {
        storage->value_sums[value] = rint(repeat->values[value].mean);
        storage->value_stddevs[value] = spread_stddev(&repeat->values[value]);
    }
    storage->peak_resident_bytes = rint(repeat->peak.mean);
    storage->peak_stddev = spread_stddev(&repeat->peak);
    storage->peak_from_kernel = !repeat->peak_from_ticks;
    storage->first_run = repeat->first;
    snapshot->sampling[SPAN_TOTAL] =
        (struct sampling_figures){mean_of(repeat->sampling.samples, repeat->runs),
                                  mean_of(repeat->sampling.lost, repeat->runs),
                                  mean_of(repeat->sampling.dropped, repeat->runs),
                                  mean_of(repeat->sampling.throttled, repeat->runs)};
    snapshot->overhead[SPAN_TOTAL] = repeat->overhead;
    publish_events(repeat, storage);
    publish_metrics(repeat, storage);
    publish_rows(repeat, storage);
    repeat_samples_publish(&repeat->samples, repeat->runs, storage);
    return snapshot;
}
