#include "model/build/metrics.h"

#include <stdio.h>

#include "base/text/text.h"

#define NAME_SIZE 256

struct metric_state {
    struct snapshot_metric shown;
    const struct formula *formula;
    uint32_t inputs[FORMULA_MAX_NAMES];
    struct trend_buffer values;
    /* Sums over just those intervals in which every input had a count. They give the total value
     * when the events' own totals cover different stretches of time. */
    struct event_mask joint_events;
    double joint_counts[MAX_EVENTS];
    double joint_seconds;
};

static ptrdiff_t find_metric(const struct metric_set *metrics, const char *name)
{
    for (size_t i = 0; i < metrics->all.count; i++)
        if (strcmp(metrics->all.items[i].shown.name, name) == 0)
            return (ptrdiff_t)i;
    return -1;
}

void metrics_define(struct metric_set *metrics, struct dictionary *dictionary,
                    const struct metric_record *record)
{
    const ptrdiff_t index = find_metric(metrics, record->name);
    if (index < 0 && metrics->all.count == MAX_METRICS)
        return;
    if (index < 0)
        vec_push(&metrics->all, (struct metric_state){0});
    struct metric_state *metric =
        &metrics->all.items[index < 0 ? metrics->all.count - 1 : (size_t)index];
    metric->shown = (struct snapshot_metric){
        .name = dictionary_keep(dictionary, record->name),
        .set = dictionary_keep(dictionary, record->set),
        .label = dictionary_keep(dictionary, *record->label ? record->label : record->name),
        .help = dictionary_keep(dictionary, record->help),
        .unit = record->unit <= METRIC_PER_SECOND ? record->unit : METRIC_NUMBER,
        .reason = "",
        .stddev = NAN,
    };
    metric->formula = dictionary_keep_formula(dictionary, record->formula);
    for (size_t i = 0; i < FORMULA_MAX_NAMES; i++)
        metric->inputs[i] = i < record->input_count ? record->inputs[i] : 0;
}

void metrics_remove(struct metric_set *metrics, const char *name)
{
    const ptrdiff_t index = find_metric(metrics, name);
    if (index < 0)
        return;
    struct metric_state *metric = &metrics->all.items[index];
    trend_buffer_free(&metric->values);
    memmove(metric, metric + 1, (--metrics->all.count - (size_t)index) * sizeof(*metric));
}

void metrics_free(struct metric_set *metrics)
{
    vec_each (metric, &metrics->all)
        trend_buffer_free(&metric->values);
    vec_free(&metrics->all);
    vec_free(&metrics->formulas);
}

static void bind_operand(struct metric_set *metrics, const struct event_totals *totals,
                         size_t index, size_t position)
{
    struct bound_formula *bound = &metrics->formulas.items[index];
    const uint32_t input = metrics->all.items[index].inputs[position];
    const char *name = formula_name(bound->formula, position);
    const struct counted_event *event = totals_find(totals, input);
    const ptrdiff_t metric = input ? -1 : find_metric(metrics, name);
    if (event) {
        const uint8_t at = (uint8_t)(event - totals->events.items);
        bound->operands[position] = (struct bound_operand){OPERAND_EVENT, at};
        event_mask_add(&bound->events, at);
    } else if (strcmp(name, FORMULA_ELAPSED) == 0) {
        bound->operands[position].kind = OPERAND_SECONDS;
        bound->timed = true;
    } else if (metric >= 0 && (size_t)metric < index) {
        const struct bound_formula *inner = &metrics->formulas.items[metric];
        bound->operands[position] = (struct bound_operand){OPERAND_METRIC, (uint8_t)metric};
        bound->nested = true;
        bound->timed |= inner->timed;
        for (size_t i = 0; i < COUNT_OF(bound->events.words); i++)
            bound->events.words[i] |= inner->events.words[i];
    }
}

static size_t operand_count(const struct bound_formula *bound)
{
    return bound->formula ? formula_name_count(bound->formula) : 0;
}

static void bind_all(struct metric_set *metrics, const struct event_totals *totals)
{
    metrics->formulas.count = 0;
    for (size_t i = 0; i < metrics->all.count; i++) {
        vec_push(&metrics->formulas,
                 (struct bound_formula){.formula = metrics->all.items[i].formula});
        for (size_t position = 0; position < operand_count(&metrics->formulas.items[i]); position++)
            bind_operand(metrics, totals, i, position);
    }
}

static void gather_counts(const struct event_totals *totals, enum span span,
                          double counts[MAX_EVENTS])
{
    for (size_t i = 0; i < MAX_EVENTS; i++)
        counts[i] =
            i < totals->events.count ? totals->events.items[i].shown.figures[span].count : NAN;
}

static void zero_joint(struct metric_state *metric)
{
    memset(metric->joint_counts, 0, sizeof(metric->joint_counts));
    metric->joint_seconds = 0;
}

static void add_to_joint(struct metric_state *metric, const struct bound_formula *bound,
                         const double counts[MAX_EVENTS], double seconds)
{
    if (memcmp(&metric->joint_events, &bound->events, sizeof(bound->events)) != 0)
        zero_joint(metric);
    metric->joint_events = bound->events;
    for (size_t i = 0; i < MAX_EVENTS; i++)
        if (event_mask_has(&bound->events, i) && isnan(counts[i]))
            return;
    for (size_t i = 0; i < MAX_EVENTS; i++)
        metric->joint_counts[i] += counts[i];
    metric->joint_seconds += seconds;
}

void metrics_close(struct metric_set *metrics, const struct event_totals *totals,
                   const struct closed_interval *interval)
{
    bind_all(metrics, totals);
    double counts[MAX_EVENTS];
    gather_counts(totals, SPAN_INTERVAL, counts);
    for (size_t i = 0; i < metrics->all.count; i++) {
        struct metric_state *metric = &metrics->all.items[i];
        const float value =
            (float)bound_formula_evaluate(metrics->formulas.items, i, counts, interval->seconds);
        trend_buffer_push(&metric->values, &value, sizeof(value));
        add_to_joint(metric, &metrics->formulas.items[i], counts, interval->seconds);
    }
}

void metrics_forget_event(struct metric_set *metrics, size_t event)
{
    vec_each (metric, &metrics->all)
        if (event_mask_has(&metric->joint_events, event))
            zero_joint(metric);
}

void metrics_zero(struct metric_set *metrics)
{
    vec_each (metric, &metrics->all)
        zero_joint(metric);
}

/* A metric is partial, rough or user-only if any of its inputs is. */
static void inherit_marks(struct snapshot_metric *metric, struct bound_formula *bound,
                          const struct event_totals *totals)
{
    const struct counted_event *first = NULL;
    for (size_t i = 0; i < totals->events.count; i++) {
        const struct counted_event *event = &totals->events.items[i];
        if (!event_mask_has(&bound->events, i))
            continue;
        if (!first)
            first = event;
        bound->aligned &= event->intervals_hash == first->intervals_hash;
        bound->seconds = first->shown.seconds[SPAN_TOTAL];
        metric->user_only |= event->shown.user_only;
        metric->from_samples |= event->shown.from_samples;
        for (size_t span = 0; span < SPAN_COUNT; span++) {
            metric->partial[span] |= event->shown.figures[span].status == STATUS_PARTIAL;
            metric->low_coverage[span] |= event->shown.figures[span].low_coverage;
        }
    }
}

/* NULL if every input is being counted. */
static const char *find_obstacle(const struct bound_formula *bound,
                                 const struct snapshot_metric *earlier,
                                 const struct event_totals *totals, struct dictionary *dictionary)
{
    if (!bound->formula)
        return "its formula cannot be read";
    for (size_t i = 0; i < operand_count(bound); i++) {
        const struct bound_operand operand = bound->operands[i];
        const struct counted_event *event =
            operand.kind == OPERAND_EVENT ? &totals->events.items[operand.index] : NULL;
        const bool refused = event && event->status > STATUS_PARTIAL;
        if (refused && *event->shown.reason)
            return event->shown.reason;
        if (operand.kind == OPERAND_METRIC && !earlier[operand.index].measurable)
            return earlier[operand.index].reason;
        if (operand.kind == OPERAND_MISSING || refused || (event && event->shown.removed)) {
            char reason[NAME_SIZE];
            snprintf(reason, sizeof(reason), "needs %s", formula_name(bound->formula, i));
            return dictionary_keep(dictionary, reason);
        }
    }
    return NULL;
}

/* Carries the events' margins through a formula, with the correlations between their errors. */
static double find_margin(const struct bound_formula *formulas, size_t index,
                          const struct event_totals *totals, const double *counts, double seconds,
                          enum span span)
{
    size_t inputs[MAX_EVENTS];
    double margins[MAX_EVENTS];
    double responses[MAX_EVENTS];
    size_t count = 0;
    for (size_t i = 0; i < totals->events.count; i++) {
        margins[count] = totals->events.items[i].shown.figures[span].margin;
        if (!event_mask_has(&formulas[index].events, i) || margins[count] == 0)
            continue;
        responses[count] =
            bound_formula_response(formulas, index, counts, seconds, i, margins[count]);
        inputs[count++] = i;
    }
    double square = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            square += responses[i] * responses[j] *
                      scaling_error_correlation(totals->error, (size_t[]){inputs[i], inputs[j]},
                                                (double[]){margins[i], margins[j]}, span);
    /* A comparison of estimates does not respond to a small change, and yet it is not exact. */
    return count && square == 0 ? NAN : sqrt(square);
}

static void publish_metrics(const struct metric_set *metrics, const struct event_totals *totals,
                            struct dictionary *dictionary, struct snapshot_storage *storage)
{
    const double *seconds = storage->snapshot.seconds;
    double counts[SPAN_COUNT][MAX_EVENTS];
    gather_counts(totals, SPAN_INTERVAL, counts[SPAN_INTERVAL]);
    gather_counts(totals, SPAN_TOTAL, counts[SPAN_TOTAL]);
    struct bound_formula *formulas = metrics->formulas.items;
    struct snapshot_metric *shown = storage_allocate(storage, metrics->all.count, sizeof(*shown));
    for (size_t i = 0; i < metrics->all.count; i++) {
        const struct metric_state *metric = &metrics->all.items[i];
        shown[i] = metric->shown;
        formulas[i].aligned = true;
        formulas[i].seconds = seconds[SPAN_TOTAL];
        inherit_marks(&shown[i], &formulas[i], totals);
        const char *obstacle = find_obstacle(&formulas[i], shown, totals, dictionary);
        shown[i].measurable = !obstacle;
        shown[i].reason = obstacle ? obstacle : "";
        shown[i].values = storage_trend(storage, &metric->values);
        shown[i].value[SPAN_INTERVAL] =
            bound_formula_evaluate(formulas, i, counts[SPAN_INTERVAL], seconds[SPAN_INTERVAL]);
        shown[i].value[SPAN_TOTAL] =
            formulas[i].aligned
                ? bound_formula_evaluate(formulas, i, counts[SPAN_TOTAL], formulas[i].seconds)
            : metric->joint_seconds > 0
                ? bound_formula_evaluate(formulas, i, metric->joint_counts, metric->joint_seconds)
                : NAN;
        for (enum span span = 0; span < SPAN_COUNT; span++) {
            const double time = span == SPAN_TOTAL ? formulas[i].seconds : seconds[span];
            shown[i].margin[span] =
                isnan(shown[i].value[span])
                    ? NAN
                    : find_margin(formulas, i, totals, counts[span], time, span);
        }
    }
    storage->snapshot.metrics = shown;
    storage->snapshot.metric_count = metrics->all.count;
}

static bool suits_functions(const struct bound_formula *bound, const struct snapshot *snapshot)
{
    size_t inputs = 0;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        if (event_mask_has(&bound->events, i) && !snapshot->events[i].sampled)
            return false;
        inputs += event_mask_has(&bound->events, i);
    }
    return inputs && !bound->timed;
}

/* Gives functions the misses per thousand instructions of a sampled event, unless a metric already
 * sets the two against each other. */
static bool add_mpki(struct metric_set *metrics, struct dictionary *dictionary,
                     const struct snapshot *snapshot, size_t index, struct function_metric *metric)
{
    const struct snapshot_event *misses = &snapshot->events[index];
    if (!misses->sampled || !strcasestr(misses->canonical, "miss"))
        return false;
    size_t base = 0;
    while (base < snapshot->event_count &&
           !(snapshot->events[base].sampled && snapshot->events[base].known == KNOWN_INSTRUCTIONS &&
             snapshot->events[base].user_only == misses->user_only))
        base++;
    if (base == snapshot->event_count)
        return false;
    struct bound_formula bound = {
        .formula = dictionary_keep_formula(dictionary, "1000 * misses / instructions"),
        .operands = {{OPERAND_EVENT, (uint8_t)index}, {OPERAND_EVENT, (uint8_t)base}},
    };
    event_mask_add(&bound.events, index);
    event_mask_add(&bound.events, base);
    vec_each (other, &metrics->formulas)
        if (memcmp(&other->events, &bound.events, sizeof(bound.events)) == 0)
            return false;
    vec_push(&metrics->formulas, bound);

    const size_t suffix = text_ends_with(misses->name, "-misses") ? strlen("-misses") : 0;
    const int stem = (int)(strlen(misses->name) - suffix);
    char text[NAME_SIZE];
    snprintf(text, sizeof(text), "%.*s_mpki", stem, misses->name);
    metric->name = dictionary_keep(dictionary, text);
    snprintf(text, sizeof(text), "%.*s MPKI", stem, misses->name);
    metric->label = dictionary_keep(dictionary, text);
    metric->help = "Misses per thousand instructions of the function.";
    metric->unit = METRIC_NUMBER;
    return true;
}

static void publish_function_metrics(struct metric_set *metrics, struct dictionary *dictionary,
                                     struct snapshot_storage *storage)
{
    struct snapshot *snapshot = &storage->snapshot;
    struct function_metric shown[MAX_METRICS + MAX_EVENTS];
    size_t formulas[COUNT_OF(shown)];
    size_t count = 0;
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &snapshot->metrics[i];
        if (!metric->measurable || !suits_functions(&metrics->formulas.items[i], snapshot))
            continue;
        shown[count] =
            (struct function_metric){metric->name, metric->label, metric->help, metric->unit};
        formulas[count++] = i;
    }
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (add_mpki(metrics, dictionary, snapshot, i, &shown[count]))
            formulas[count++] = metrics->formulas.count - 1;
    snapshot->function_metrics = storage_copy(storage, shown, count, sizeof(*shown));
    snapshot->function_metric_count = count;
    storage->function_formulas = storage_copy(storage, formulas, count, sizeof(*formulas));
}

void metrics_publish(struct metric_set *metrics, const struct event_totals *totals,
                     struct dictionary *dictionary, struct snapshot_storage *storage)
{
    bind_all(metrics, totals);
    publish_metrics(metrics, totals, dictionary, storage);
    publish_function_metrics(metrics, dictionary, storage);
    storage->formula_count = metrics->formulas.count;
    storage->formulas = storage_copy(storage, metrics->formulas.items, metrics->formulas.count,
                                     sizeof(struct bound_formula));
}
