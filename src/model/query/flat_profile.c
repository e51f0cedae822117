#include "model/query/flat_profile.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/storage/sample_scan.h"

/* Two events give a ratio only if the times that they were sampled for are this close. */
#define SAME_TIME 0.97

struct profile_builder {
    const struct snapshot *snapshot;
    const struct query *query;
    const struct dictionary *dictionary;
    bool by_module;
    struct map index;
    VEC(struct symbol_row) rows;
    VEC(size_t) visitors;            /* for each row, the last stack that added to its total */
    struct query_totals call_totals; /* of the samples that have their callers */
};

static size_t row_of(struct profile_builder *builder, uint32_t id)
{
    const struct function *function = dictionary_function(builder->dictionary, id);
    const size_t at = index_of_key(&builder->index, builder->by_module ? function->module->id : id,
                                   builder->rows.count);
    if (at >= builder->rows.count) {
        vec_push(&builder->rows, (struct symbol_row){
                                     .function = builder->by_module ? NULL : function,
                                     .module = function->module,
                                 });
        vec_push(&builder->visitors, 0);
    }
    return at;
}

/* The row that bears a stack's own cost. */
static size_t row_of_stack(struct profile_builder *builder, uint32_t stack)
{
    const struct call_frame *frame = dictionary_frame(builder->dictionary, stack);
    return row_of(builder, builder->query->inlined ? frame->function : frame->owner);
}

static void add_total(struct profile_builder *builder, uint32_t function, double weight,
                      size_t visitor)
{
    const size_t at = row_of(builder, function);
    if (builder->visitors.items[at] != visitor)
        builder->rows.items[at].total += weight;
    builder->visitors.items[at] = visitor;
}

static void add_selves(struct profile_builder *builder, struct symbol_table *table)
{
    struct stack_sums sums = scan_stacks(builder->snapshot, builder->query);
    vec_each (sum, &sums.stacks) {
        const size_t at = row_of_stack(builder, sum->stack);
        builder->rows.items[at].self += sum->weight;
        builder->rows.items[at].self_squares += sum->squares;
        builder->rows.items[at].samples += sum->count;
    }
    table->totals = sums.totals;
    vec_free(&sums.stacks);
}

/* Samples from before call graphs were turned on are taken to have had the same callers. */
static void add_totals(struct profile_builder *builder, double whole)
{
    struct stack_sums sums = scan_call_stacks(builder->snapshot, builder->query);
    const double scale = sums.totals.weight > 0 ? whole / sums.totals.weight : 0;
    builder->call_totals = sums.totals;
    size_t visitor = 0;
    vec_each (sum, &sums.stacks) {
        visitor++;
        for (const struct call_frame *frame = dictionary_frame(builder->dictionary, sum->stack);
             frame->depth; frame = dictionary_frame(builder->dictionary, frame->caller))
            add_total(builder, frame->function, sum->weight * scale, visitor);
    }
    vec_free(&sums.stacks);
}

static bool has_count(const struct profile_builder *builder, size_t event)
{
    return builder->query->source == SOURCE_CPU && builder->snapshot->events[event].sampled;
}

/* A function may have samples of another event, and none of the leading one. */
static void add_other_rows(struct profile_builder *builder)
{
    const struct snapshot *snapshot = builder->snapshot;
    for (size_t event = 0; event < snapshot->event_count; event++) {
        if (!has_count(builder, event) || &snapshot->events[event] == snapshot->leading)
            continue;
        for (struct sample_scan scan = scan_event(snapshot, builder->query, event);
             scan_next(&scan);)
            row_of_stack(builder, scan.bucket->key.stack);
    }
}

/* A few samples would give all of a count to whichever functions they happened to meet. */
static bool is_thin(const struct profile_builder *builder, size_t index, double samples)
{
    const struct snapshot_event *event = &builder->snapshot->events[index];
    char key[sizeof("short-threads 4294967295")];
    snprintf(key, sizeof(key), "short-threads %" PRIu32, event->id);
    if (event != builder->snapshot->leading && snapshot_notice(builder->snapshot, key))
        return true;
    return event != builder->snapshot->leading && samples < COLUMN_MIN_SAMPLES &&
           samples < event->figures[window_span(builder->query->window)].count;
}

/* Margins shrink by this as the samples come to hold every occurrence of the event. */
static double unsampled_factor(const struct profile_builder *builder,
                               const struct snapshot_event *event,
                               const struct query_totals *totals)
{
    const struct snapshot *snapshot = builder->snapshot;
    const double scale =
        storage_of(snapshot)->samplings[event - snapshot->events].scale[builder->query->window];
    return sqrt(fmax(1 - totals->samples / (totals->weight * scale), 0));
}

/* Where each of a row's arrays starts, among the `size` figures of the row. Counts come first. */
struct figure_layout {
    size_t shares;
    size_t count_margins;
    size_t samples;
    size_t metrics;
    size_t metric_margins;
    size_t size;
};

/* Fills in one event's figures for every row. `figures` points to its count in the first. */
static void fill_counts(struct profile_builder *builder, size_t event, double *figures,
                        const struct figure_layout *layout)
{
    const struct snapshot *snapshot = builder->snapshot;
    const enum window window = builder->query->window;
    const struct event_sampling *sampling = &storage_of(snapshot)->samplings[event];
    const bool sampled = has_count(builder, event) && sampling->seconds[window] > 0;
    struct weight_sums *sums = xcalloc(builder->rows.count, sizeof(*sums));
    struct sample_scan scan = scan_event(snapshot, builder->query, event);
    while (sampled && scan_next(&scan)) {
        const size_t row = row_of_stack(builder, scan.bucket->key.stack);
        sums[row].weight += scan.weight;
        sums[row].squares += scan.squares;
        figures[row * layout->size] += scan.weight * sampling->scale[window];
        figures[row * layout->size + layout->samples] += scan.count;
    }
    const struct weight_sums all = {scan.totals.weight, scan.totals.squares};
    const double whole = all.weight * sampling->scale[window];
    const bool known = sampled && !is_thin(builder, event, scan.totals.samples);
    const double factor = unsampled_factor(builder, &snapshot->events[event], &scan.totals);
    const struct event_figures *counted = &snapshot->events[event].figures[window_span(window)];
    const double whole_margin = margin_percent(counted->margin, counted->count) / 100;
    for (size_t row = 0; row < builder->rows.count; row++) {
        double *count = &figures[row * layout->size];
        *count = known ? *count : NAN;
        count[layout->shares] = whole > 0 ? percent_of(*count, whole) : NAN;
        count[layout->count_margins] =
            hypot(whole * factor * share_margin(sums[row], all), *count * whole_margin);
    }
    free(sums);
}

static double function_metric(const struct profile_builder *builder, size_t metric,
                              const double *counts, const double *samples)
{
    const struct snapshot_storage *storage = storage_of(builder->snapshot);
    const size_t bound = storage->function_formulas[metric];
    double shortest = INFINITY;
    double longest = 0;
    for (size_t event = 0; event < builder->snapshot->event_count; event++) {
        if (!event_mask_has(&storage->formulas[bound].events, event))
            continue;
        if (samples[event] < RATIO_MIN_SAMPLES)
            return NAN;
        shortest = fmin(shortest, storage->samplings[event].seconds[builder->query->window]);
        longest = fmax(longest, storage->samplings[event].seconds[builder->query->window]);
    }
    return shortest < SAME_TIME * longest
               ? NAN
               : bound_formula_evaluate(storage->formulas, bound, counts, NAN);
}

/* Each event has a sampler of its own, so the errors of a function's counts are independent. */
static double function_metric_margin(const struct profile_builder *builder, size_t metric,
                                     const struct symbol_row *row)
{
    const struct snapshot_storage *storage = storage_of(builder->snapshot);
    const size_t bound = storage->function_formulas[metric];
    double margin = isnan(row->metrics[metric]) ? NAN : 0;
    for (size_t event = 0; !isnan(margin) && event < builder->snapshot->event_count; event++)
        if (event_mask_has(&storage->formulas[bound].events, event))
            margin = hypot(margin, bound_formula_response(storage->formulas, bound, row->counts,
                                                          NAN, event, row->count_margins[event]));
    return margin;
}

static void fill_figures(struct profile_builder *builder, struct symbol_table *table)
{
    const size_t events = builder->snapshot->event_count;
    const size_t metrics = builder->snapshot->function_metric_count;
    const struct figure_layout layout = {
        .shares = events,
        .count_margins = 2 * events,
        .samples = 3 * events,
        .metrics = 4 * events,
        .metric_margins = 4 * events + metrics,
        .size = 4 * events + 2 * metrics,
    };
    table->figures = xcalloc(builder->rows.count * layout.size, sizeof(double));
    for (size_t event = 0; builder->rows.count && event < events; event++)
        fill_counts(builder, event, table->figures + event, &layout);
    double *figures = table->figures;
    vec_each (row, &builder->rows) {
        row->counts = figures;
        row->shares = figures + layout.shares;
        row->count_margins = figures + layout.count_margins;
        row->metrics = figures + layout.metrics;
        row->metric_margins = figures + layout.metric_margins;
        for (size_t i = 0; i < metrics; i++) {
            figures[layout.metrics + i] =
                function_metric(builder, i, figures, figures + layout.samples);
            figures[layout.metric_margins + i] = function_metric_margin(builder, i, row);
        }
        figures += layout.size;
    }
}

static void set_share_margins(const struct profile_builder *builder,
                              const struct symbol_table *table, struct symbol_row *row)
{
    const struct query_totals *calls = &builder->call_totals;
    const double total = row->total_percent / 100;
    const struct snapshot_event *leading = builder->snapshot->leading;
    /* Waits are timed, and are no sample of anything. */
    const bool sampled = builder->query->source == SOURCE_CPU && leading;
    const double factor = sampled ? 100 * unsampled_factor(builder, leading, &table->totals) : NAN;
    row->self_margin =
        factor * share_margin((struct weight_sums){row->self, row->self_squares},
                              (struct weight_sums){table->totals.weight, table->totals.squares});
    row->total_margin =
        factor * share_margin((struct weight_sums){total * calls->weight, total * calls->squares},
                              (struct weight_sums){calls->weight, calls->squares});
}

static int compare_rows(const void *left, const void *right)
{
    const struct symbol_row *a = left;
    const struct symbol_row *b = right;
    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    if (!isnan(a->total) && a->total != b->total)
        return COMPARE(b->total, a->total);
    return a->function ? COMPARE(a->function->id, b->function->id)
                       : COMPARE(a->module->id, b->module->id);
}

static struct symbol_table build(const struct snapshot *snapshot, const struct query *query,
                                 bool by_module)
{
    struct profile_builder builder = {.snapshot = snapshot,
                                      .query = query,
                                      .dictionary = storage_of(snapshot)->dictionary,
                                      .by_module = by_module};
    struct symbol_table table = {0};
    const bool call_graphs =
        snapshot->call_graph != CALL_GRAPH_NONE || query->source == SOURCE_WAITS;
    add_selves(&builder, &table);
    if (call_graphs)
        add_totals(&builder, table.totals.weight);
    add_other_rows(&builder);
    fill_figures(&builder, &table);
    table.rows = builder.rows.items;
    vec_each (row, &builder.rows) {
        row->total = call_graphs ? fmax(row->total, row->self) : NAN;
        row->self_percent = percent_of(row->self, table.totals.weight);
        row->total_percent = call_graphs ? percent_of(row->total, table.totals.weight) : NAN;
        set_share_margins(&builder, &table, row);
        if (by_module ? query_matches(query, row->module->path)
                      : query_matches_function(query, row->function))
            table.rows[table.count++] = *row;
    }
    builder.rows.count = table.count;
    vec_sort(&builder.rows, compare_rows);
    vec_free(&builder.visitors);
    map_free(&builder.index);
    return table;
}

struct symbol_table flat_profile_by_function(const struct snapshot *snapshot,
                                             const struct query *query)
{
    return build(snapshot, query, false);
}

struct symbol_table flat_profile_by_module(const struct snapshot *snapshot,
                                           const struct query *query)
{
    return build(snapshot, query, true);
}

void symbol_table_free(struct symbol_table *table)
{
    free(table->rows);
    free(table->figures);
    *table = (struct symbol_table){0};
}
