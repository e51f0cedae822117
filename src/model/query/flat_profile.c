#include "model/query/flat_profile.h"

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
    VEC(size_t) visitors; /* for each row, the last stack that added to its total */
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
    double kernel = 0;
    double nameless = 0;
    vec_each (sum, &sums.stacks) {
        const struct function *owner = dictionary_owner(builder->dictionary, sum->stack);
        const size_t at = row_of(builder, owner->id);
        builder->rows.items[at].self += sum->weight;
        builder->rows.items[at].samples += sum->count;
        kernel += owner->module->kernel ? sum->weight : 0;
        nameless += owner->nameless ? sum->weight : 0;
    }
    table->totals = sums.totals;
    table->kernel_percent = percent_of(kernel, sums.totals.weight);
    table->nameless_percent = percent_of(nameless, sums.totals.weight);
    vec_free(&sums.stacks);
}

/* Samples from before call graphs were turned on are taken to have had the same callers. */
static void add_totals(struct profile_builder *builder, double whole)
{
    struct stack_sums sums = scan_call_stacks(builder->snapshot, builder->query);
    const double scale = sums.totals.weight > 0 ? whole / sums.totals.weight : 0;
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
            row_of(builder, dictionary_frame(builder->dictionary, scan.bucket->key.stack)->owner);
    }
}

/* A few samples would give all of a count to whichever functions they happened to meet. */
static bool is_thin(const struct profile_builder *builder, size_t index, double samples)
{
    const struct snapshot_event *event = &builder->snapshot->events[index];
    return event != builder->snapshot->leading && samples < COLUMN_MIN_SAMPLES &&
           samples < event->figures[window_span(builder->query->window)].count;
}

/* `figures` holds a row of counts, of shares and of metrics for each function; `samples` only
 * counts. */
static void fill_counts(struct profile_builder *builder, double *figures, size_t stride,
                        double *samples)
{
    const struct snapshot *snapshot = builder->snapshot;
    for (size_t event = 0; event < snapshot->event_count; event++) {
        const struct event_sampling *sampling = &storage_of(snapshot)->samplings[event];
        const bool sampled =
            has_count(builder, event) && sampling->seconds[builder->query->window] > 0;
        for (size_t row = 0; row < builder->rows.count; row++)
            figures[row * stride + event] = sampled ? 0 : NAN;
        struct sample_scan scan = scan_event(snapshot, builder->query, event);
        while (sampled && scan_next(&scan)) {
            const struct call_frame *frame =
                dictionary_frame(builder->dictionary, scan.bucket->key.stack);
            const size_t row = row_of(builder, frame->owner);
            figures[row * stride + event] += scan.weight * sampling->scale[builder->query->window];
            if (samples)
                samples[row * snapshot->event_count + event] += scan.count;
        }
        const double whole = scan.totals.weight * sampling->scale[builder->query->window];
        const bool thin = is_thin(builder, event, scan.totals.samples);
        for (size_t row = 0; row < builder->rows.count; row++) {
            double *count = &figures[row * stride + event];
            *count = thin ? NAN : *count;
            count[snapshot->event_count] = whole > 0 ? percent_of(*count, whole) : NAN;
        }
    }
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

static void fill_figures(struct profile_builder *builder, struct symbol_table *table)
{
    const size_t events = builder->snapshot->event_count;
    const size_t metrics = builder->snapshot->function_metric_count;
    const size_t rows = builder->rows.count;
    const size_t stride = 2 * events + metrics;
    table->figures = xcalloc(rows * stride, sizeof(double));
    double *samples = metrics ? xcalloc(rows * events, sizeof(double)) : NULL;
    fill_counts(builder, table->figures, stride, samples);
    for (size_t row = 0; row < rows; row++) {
        double *counts = table->figures + row * stride;
        for (size_t i = 0; i < metrics; i++)
            counts[2 * events + i] = function_metric(builder, i, counts, samples + row * events);
        builder->rows.items[row].counts = counts;
        builder->rows.items[row].shares = counts + events;
        builder->rows.items[row].metrics = counts + 2 * events;
    }
    free(samples);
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
