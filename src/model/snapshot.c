#include "model/snapshot.h"

#include <math.h>
#include <string.h>

#include "model/storage/snapshot_storage.h"

static void finish(void *object)
{
    struct store *store = object;
    vec_each (memory, &store->owned)
        free(*memory);
    vec_free(&store->owned);
    vec_each (held, &store->held)
        shared_release(*held);
    vec_free(&store->held);
}

struct store *store_create(void)
{
    struct store *store = shared_create(sizeof(*store), finish);
    store->size = sizeof(*store);
    return store;
}

void *store_allocate(struct store *store, size_t count, size_t size)
{
    void *memory = xcalloc(count, size);
    vec_push(&store->owned, memory);
    store->size += count * size + 3 * sizeof(memory);
    return memory;
}

void *store_copy(struct store *store, const void *items, size_t count, size_t size)
{
    void *copy = store_allocate(store, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

const char *store_text(struct store *store, const char *text)
{
    return store_copy(store, text, strlen(text) + 1, 1);
}

void store_hold(struct store *store, const void *object)
{
    shared_retain(object);
    vec_push(&store->held, object);
    store->size += 2 * sizeof(object);
}

struct trend store_trend(struct store *store, const struct series *series)
{
    struct trend trend;
    trend.values = series_view(series, sizeof(float), &trend.count);
    store_hold(store, series->block);
    return trend;
}

void store_settle_unattributed(struct store *store)
{
    struct snapshot *snapshot = &store->snapshot;
    for (size_t span = 0; span < SPAN_COUNT; span++) {
        double *rest = store_allocate(store, snapshot->event_count, sizeof(*rest));
        for (size_t t = 0; t < snapshot->thread_count; t++)
            for (size_t i = 0; i < snapshot->event_count; i++)
                add_measured(&rest[i], snapshot->threads[t].counts[span][i]);
        for (size_t i = 0; i < snapshot->event_count; i++) {
            const double total = snapshot->events[i].figures[span].count;
            rest[i] = total < rest[i] ? 0 : total - rest[i];
        }
        snapshot->unattributed[span] = rest;
    }
}

bool event_is_clock(const struct snapshot_event *event)
{
    return !event->removed && strcmp(event->canonical, "task-clock") == 0;
}

const struct snapshot *snapshot_retain(const struct snapshot *snapshot)
{
    shared_retain(snapshot);
    return snapshot;
}

void snapshot_release(const struct snapshot *snapshot)
{
    shared_release(snapshot);
}

size_t snapshot_size(const struct snapshot *snapshot)
{
    return store_of(snapshot)->size;
}

ptrdiff_t snapshot_find_event(const struct snapshot *snapshot, const char *name)
{
    ptrdiff_t best = -1;
    int best_score = -1;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct snapshot_event *event = &snapshot->events[i];
        const bool exact = strcmp(event->name, name) == 0;
        const int score = 4 * !event->removed + 2 * !event->hidden + exact;
        if ((exact || strcmp(event->canonical, name) == 0) && score > best_score) {
            best = (ptrdiff_t)i;
            best_score = score;
        }
    }
    return best;
}

ptrdiff_t snapshot_find_metric(const struct snapshot *snapshot, const char *name)
{
    for (size_t i = 0; i < snapshot->metric_count; i++)
        if (strcmp(snapshot->metrics[i].name, name) == 0)
            return (ptrdiff_t)i;
    return -1;
}

ptrdiff_t snapshot_find_thread(const struct snapshot *snapshot, uint32_t id)
{
    size_t low = 0;
    for (size_t high = snapshot->thread_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (snapshot->threads[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < snapshot->thread_count && snapshot->threads[low].id == id ? (ptrdiff_t)low : -1;
}

ptrdiff_t snapshot_find_clock(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (event_is_clock(&snapshot->events[i]))
            return (ptrdiff_t)i;
    return -1;
}

const char *snapshot_notice(const struct snapshot *snapshot, const char *key)
{
    for (size_t i = 0; i < snapshot->notice_count; i++)
        if (strcmp(snapshot->notices[i].key, key) == 0)
            return snapshot->notices[i].text;
    return NULL;
}

const struct function *snapshot_function(const struct snapshot *snapshot, uint32_t id)
{
    const struct store *store = store_of(snapshot);
    return id && id < store->function_count ? dictionary_function(store->dictionary, id) : NULL;
}

bool snapshot_lists_event(const struct snapshot_event *event, enum span span)
{
    return !event->hidden && !(event->removed && isnan(event->figures[span].count));
}

const char *snapshot_event_flaw(const struct snapshot *snapshot, const struct snapshot_event *event,
                                enum span span)
{
    const enum measure_status status = event->figures[span].status;
    if (status == STATUS_OK)
        return "";
    if (*event->reason || status == STATUS_PARTIAL)
        return event->reason;
    if (status != STATUS_NOT_COUNTED)
        return status == STATUS_DENIED ? "permission denied" : "not supported";
    if (!(snapshot->seconds[span] > 0))
        return "measuring was paused";
    return event->hardware ? "never given a counter" : "could not be measured";
}

double snapshot_rate(const struct snapshot_event *event, double count, enum span span)
{
    return event->seconds[span] > 0 ? count / event->seconds[span] : NAN;
}

static double evaluate_one(const struct recipe *recipe, const double *counts, const double *earlier,
                           double seconds)
{
    if (!recipe->formula)
        return NAN;
    double values[FORMULA_MAX_NAMES];
    for (size_t i = 0; i < formula_name_count(recipe->formula); i++) {
        const struct operand operand = recipe->operands[i];
        values[i] = operand.kind == OPERAND_EVENT               ? counts[operand.index]
                    : operand.kind == OPERAND_METRIC && earlier ? earlier[operand.index]
                    : operand.kind == OPERAND_SECONDS           ? seconds
                                                                : NAN;
    }
    const double value = formula_evaluate(recipe->formula, values);
    return isfinite(value) ? value : NAN;
}

double recipe_evaluate(const struct recipe *recipes, size_t index, const double *counts,
                       double seconds)
{
    if (!recipes[index].nested)
        return evaluate_one(&recipes[index], counts, NULL, seconds);
    double values[MAX_METRICS] = {0};
    for (size_t i = 0; i <= index; i++)
        values[i] = evaluate_one(&recipes[i], counts, values, seconds);
    return values[index];
}

bool snapshot_metric_uses(const struct snapshot *snapshot, size_t metric, size_t event)
{
    return event_set_has(&store_of(snapshot)->recipes[metric].events, event);
}

double snapshot_evaluate(const struct snapshot *snapshot, size_t metric, const double *counts,
                         enum span span)
{
    const struct recipe *recipes = store_of(snapshot)->recipes;
    if (span == SPAN_INTERVAL)
        return recipe_evaluate(recipes, metric, counts, snapshot->seconds[span]);
    return recipes[metric].aligned
               ? recipe_evaluate(recipes, metric, counts, recipes[metric].seconds)
               : NAN;
}
