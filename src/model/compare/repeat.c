#include "model/compare/repeat.h"

#include <string.h>

#include "model/compare/repeat_samples.h"

enum {
    MAX_THREADS = 1 << 14 /* those beyond it stay unattributed */
};

/* A running mean and spread, by Welford's method. One run without a value spoils it. */
struct spread {
    double mean;
    double squares;
    uint32_t count;
};

struct event_sums {
    struct spread count;
    struct event_figures sums; /* with the worst status, and low coverage if any run had it */
    double seconds;
    double sampled_seconds;
    double scale;
};

struct thread_sums {
    struct snapshot_thread thread; /* with the sums of its times */
    double *counts;
};

/* Events and metrics keep the positions that they have in the first run. */
struct repeat {
    const struct snapshot *first;
    uint64_t unix_ns;
    uint32_t runs;
    int32_t exit_code;
    double elapsed_s;
    struct spread seconds;
    struct sampling_figures sampling;
    struct event_sums events[MAX_EVENTS];
    struct spread metrics[MAX_METRICS];
    bool metric_partial[MAX_METRICS];
    bool metric_low_coverage[MAX_METRICS];
    VEC(struct thread_sums) threads;
    struct map thread_index; /* by name and rank among namesakes */
    VEC(double *) cpus;      /* as in the first run */
    struct blend blend;
};

static void spread_add(struct spread *spread, double value)
{
    const double step = value - spread->mean;
    spread->mean += step / ++spread->count;
    spread->squares += step * (value - spread->mean);
}

static double spread_stddev(const struct spread *spread)
{
    return spread->count > 1 ? sqrt(spread->squares / (spread->count - 1)) : NAN;
}

struct repeat *repeat_create(void)
{
    struct repeat *repeat = xcalloc(1, sizeof(*repeat));
    repeat->blend.dictionary = dictionary_create();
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
    blend_free(&repeat->blend);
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
        return;
    }
    const struct event_figures *figures = &run->events[position].figures[SPAN_TOTAL];
    spread_add(&event->count, figures->count);
    event->sums.status =
        figures->status > event->sums.status ? figures->status : event->sums.status;
    event->sums.count += figures->count;
    event->sums.raw += figures->raw;
    event->sums.enabled_ns += figures->enabled_ns;
    event->sums.running_ns += figures->running_ns;
    event->sums.coverage += figures->coverage;
    event->sums.low_coverage |= figures->low_coverage;
    event->seconds += run->events[position].seconds[SPAN_TOTAL];
    event->sampled_seconds += store_of(run)->samplings[position].seconds[WINDOW_TOTAL];
    event->scale += store_of(run)->samplings[position].scale[WINDOW_TOTAL];
}

static void add_metrics(struct repeat *repeat, const struct snapshot *run)
{
    for (size_t i = 0; i < repeat->first->metric_count; i++) {
        const ptrdiff_t at = snapshot_find_metric(run, repeat->first->metrics[i].name);
        spread_add(&repeat->metrics[i], at < 0 ? NAN : run->metrics[at].value[SPAN_TOTAL]);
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
        const size_t at = index_of_key(&repeat->thread_index, key, repeat->threads.count);
        if (at >= repeat->threads.count)
            vec_push(&repeat->threads,
                     (struct thread_sums){
                         .thread = {.id = (uint32_t)at + 1,
                                    .pid = thread->pid,
                                    .tid = thread->tid,
                                    .state = thread->state,
                                    .exited = thread->exited,
                                    .name = dictionary_keep(repeat->blend.dictionary, thread->name),
                                    .values = {{NAN, NAN}, {NAN, NAN}}},
                         .counts = unmeasured_row(repeat)});
        struct thread_sums *sums = &repeat->threads.items[at];
        add_measured(&sums->thread.values[THREAD_BLOCKED_NS][SPAN_TOTAL],
                     thread->values[THREAD_BLOCKED_NS][SPAN_TOTAL]);
        add_measured(&sums->thread.values[THREAD_RUNQUEUE_NS][SPAN_TOTAL],
                     thread->values[THREAD_RUNQUEUE_NS][SPAN_TOTAL]);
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
    repeat->sampling.samples += summary->sampling[SPAN_TOTAL].samples;
    repeat->sampling.lost += summary->sampling[SPAN_TOTAL].lost;
    repeat->sampling.dropped += summary->sampling[SPAN_TOTAL].dropped;
    repeat->sampling.throttled += summary->sampling[SPAN_TOTAL].throttled;

    ptrdiff_t positions[MAX_EVENTS] = {0};
    match_events(repeat->first, summary, positions);
    add_metrics(repeat, summary);
    add_cpus(repeat, summary, positions);
    struct map thread_ids = {0};
    add_threads(repeat, summary, positions, &thread_ids);
    const struct query query = {.window = WINDOW_TOTAL, .source = SOURCE_WAITS};
    blend_add(&repeat->blend, summary, scan_source(summary, &query), 0, &thread_ids);
    blend_add(&repeat->blend, summary, scan_accesses(summary, &query), 0, &thread_ids);
    for (size_t i = 0; i < repeat->first->event_count; i++) {
        add_event(&repeat->events[i], summary, positions[i]);
        if (positions[i] >= 0)
            blend_add(&repeat->blend, summary, scan_event(summary, &query, (size_t)positions[i]),
                      store_of(repeat->first)->samplings[i].serial, &thread_ids);
    }
    map_free(&thread_ids);
}

static void publish_events(const struct repeat *repeat, struct store *store)
{
    struct snapshot *snapshot = &store->snapshot;
    const struct snapshot *first = repeat->first;
    const double runs = repeat->runs;
    struct snapshot_event *events =
        store_copy(store, first->events, first->event_count, sizeof(*events));
    struct event_sampling *samplings =
        store_copy(store, store_of(first)->samplings, first->event_count, sizeof(*samplings));
    for (size_t i = 0; i < first->event_count; i++) {
        const struct event_sums *event = &repeat->events[i];
        events[i].figures[SPAN_TOTAL] = (struct event_figures){
            .status = event->sums.status,
            .count = isnan(event->count.mean) ? NAN : event->sums.count / runs,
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
    store->samplings = samplings;
}

static void publish_metrics(const struct repeat *repeat, struct store *store)
{
    const struct snapshot *first = repeat->first;
    struct snapshot_metric *metrics =
        store_copy(store, first->metrics, first->metric_count, sizeof(*metrics));
    struct recipe *recipes = store_copy(store, store_of(first)->recipes,
                                        store_of(first)->recipe_count, sizeof(*recipes));
    double means[MAX_EVENTS] = {0};
    for (size_t i = 0; i < first->event_count; i++)
        means[i] = store->snapshot.events[i].figures[SPAN_TOTAL].count;
    for (size_t i = 0; i < first->metric_count; i++) {
        /* A ratio of means agrees with the counts and the rows beside it; a mean of ratios would
         * not. */
        metrics[i].value[SPAN_TOTAL] =
            recipes[i].aligned ? recipe_evaluate(recipes, i, means, repeat->seconds.mean)
                               : repeat->metrics[i].mean;
        metrics[i].stddev = spread_stddev(&repeat->metrics[i]);
        metrics[i].partial[SPAN_TOTAL] = repeat->metric_partial[i];
        metrics[i].low_coverage[SPAN_TOTAL] = repeat->metric_low_coverage[i];
        recipes[i].seconds = repeat->seconds.mean;
    }
    store->snapshot.metrics = metrics;
    store->recipes = recipes;
    store->function_recipes = store_of(first)->function_recipes;
}

static const double *mean_row(const struct repeat *repeat, struct store *store, const double *sums)
{
    double *row = store_allocate(store, store->snapshot.event_count, sizeof(*row));
    for (size_t i = 0; i < store->snapshot.event_count; i++)
        row[i] = sums && !isnan(repeat->events[i].count.mean) ? sums[i] / repeat->runs : NAN;
    return row;
}

static void publish_rows(const struct repeat *repeat, struct store *store)
{
    const double *no_interval = mean_row(repeat, store, NULL);
    struct snapshot_thread *threads =
        store_allocate(store, repeat->threads.count, sizeof(*threads));
    for (size_t i = 0; i < repeat->threads.count; i++) {
        threads[i] = repeat->threads.items[i].thread;
        threads[i].counts[SPAN_INTERVAL] = no_interval;
        threads[i].counts[SPAN_TOTAL] = mean_row(repeat, store, repeat->threads.items[i].counts);
        threads[i].values[THREAD_BLOCKED_NS][SPAN_TOTAL] =
            rint(threads[i].values[THREAD_BLOCKED_NS][SPAN_TOTAL] / repeat->runs);
        threads[i].values[THREAD_RUNQUEUE_NS][SPAN_TOTAL] =
            rint(threads[i].values[THREAD_RUNQUEUE_NS][SPAN_TOTAL] / repeat->runs);
    }
    store->snapshot.threads = threads;
    store->snapshot.thread_count = repeat->threads.count;
    struct snapshot_cpu *cpus =
        store_copy(store, repeat->first->cpus, repeat->cpus.count, sizeof(*cpus));
    for (size_t i = 0; i < repeat->cpus.count; i++)
        cpus[i].counts[SPAN_TOTAL] = mean_row(repeat, store, repeat->cpus.items[i]);
    store->snapshot.cpus = cpus;
    store_settle_unattributed(store);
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
    struct store *store = store_create();
    struct snapshot *snapshot = &store->snapshot;
    store_hold(store, repeat->first);
    *snapshot = *repeat->first;
    snapshot->runs = repeat->runs;
    snapshot->unix_ns = repeat->unix_ns;
    snapshot->exit_code = repeat->exit_code;
    snapshot->elapsed_s = repeat->elapsed_s / repeat->runs;
    snapshot->seconds[SPAN_TOTAL] = repeat->seconds.mean;
    snapshot->off_cpu_seconds[SPAN_TOTAL] = snapshot->off_cpu ? repeat->seconds.mean : 0;
    snapshot->seconds_stddev = spread_stddev(&repeat->seconds);
    snapshot->sampling[SPAN_TOTAL] =
        (struct sampling_figures){mean_of(repeat->sampling.samples, repeat->runs),
                                  mean_of(repeat->sampling.lost, repeat->runs),
                                  mean_of(repeat->sampling.dropped, repeat->runs),
                                  mean_of(repeat->sampling.throttled, repeat->runs)};
    publish_events(repeat, store);
    publish_metrics(repeat, store);
    publish_rows(repeat, store);
    blend_publish(&repeat->blend, repeat->runs, store);
    return snapshot;
}
