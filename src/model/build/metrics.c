#include "model/build/metrics.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text/text.h"

enum {
    NAME_SIZE = 256
};

struct derived_metric {
    struct snapshot_metric shown;
    const struct formula *formula;
    uint32_t inputs[FORMULA_MAX_NAMES];
    struct series values;
    /* Sums over just those intervals in which every input had a count. They give the total value
     * when the events' own totals cover different stretches of time. */
    struct event_set joint_events;
    double joint_counts[MAX_EVENTS];
    double joint_seconds;
};

static ptrdiff_t find_metric(const struct derived *derived, const char *name)
{
    for (size_t i = 0; i < derived->metrics.count; i++)
        if (strcmp(derived->metrics.items[i]->shown.name, name) == 0)
            return (ptrdiff_t)i;
    return -1;
}

void derived_define(struct derived *derived, struct dictionary *dictionary,
                    const struct metric_record *record)
{
    const ptrdiff_t index = find_metric(derived, record->name);
    if (index < 0 && derived->metrics.count == MAX_METRICS)
        return;
    struct derived_metric *metric =
        index < 0 ? xcalloc(1, sizeof(*metric)) : derived->metrics.items[index];
    if (index < 0)
        vec_push(&derived->metrics, metric);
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

static void free_metric(struct derived_metric *metric)
{
    series_free(&metric->values);
    free(metric);
}

void derived_remove(struct derived *derived, const char *name)
{
    const ptrdiff_t index = find_metric(derived, name);
    if (index < 0)
        return;
    free_metric(derived->metrics.items[index]);
    derived->metrics.count--;
    for (size_t i = (size_t)index; i < derived->metrics.count; i++)
        derived->metrics.items[i] = derived->metrics.items[i + 1];
}

void derived_free(struct derived *derived)
{
    vec_each (metric, &derived->metrics)
        free_metric(*metric);
    vec_free(&derived->metrics);
    vec_free(&derived->recipes);
}

static void bind_operand(struct derived *derived, const struct tally *tally, size_t index,
                         size_t position)
{
    struct recipe *recipe = &derived->recipes.items[index];
    const uint32_t input = derived->metrics.items[index]->inputs[position];
    const char *name = formula_name(recipe->formula, position);
    const struct tallied_event *event = tally_find(tally, input);
    const ptrdiff_t metric = input ? -1 : find_metric(derived, name);
    if (event) {
        const uint8_t at = (uint8_t)(event - tally->events.items);
        recipe->operands[position] = (struct operand){OPERAND_EVENT, at};
        event_set_add(&recipe->events, at);
    } else if (strcmp(name, "elapsed_s") == 0) {
        recipe->operands[position].kind = OPERAND_SECONDS;
        recipe->timed = true;
    } else if (metric >= 0 && (size_t)metric < index) {
        const struct recipe *inner = &derived->recipes.items[metric];
        recipe->operands[position] = (struct operand){OPERAND_METRIC, (uint8_t)metric};
        recipe->nested = true;
        recipe->timed |= inner->timed;
        for (size_t i = 0; i < COUNT_OF(recipe->events.words); i++)
            recipe->events.words[i] |= inner->events.words[i];
    }
}

static size_t operand_count(const struct recipe *recipe)
{
    return recipe->formula ? formula_name_count(recipe->formula) : 0;
}

static void bind(struct derived *derived, const struct tally *tally)
{
    derived->recipes.count = 0;
    for (size_t i = 0; i < derived->metrics.count; i++) {
        vec_push(&derived->recipes, (struct recipe){.formula = derived->metrics.items[i]->formula});
        for (size_t position = 0; position < operand_count(&derived->recipes.items[i]); position++)
            bind_operand(derived, tally, i, position);
    }
}

static void gather_counts(const struct tally *tally, enum span span, double counts[MAX_EVENTS])
{
    for (size_t i = 0; i < MAX_EVENTS; i++)
        counts[i] =
            i < tally->events.count ? tally->events.items[i].shown.figures[span].count : NAN;
}

static void zero_joint(struct derived_metric *metric)
{
    memset(metric->joint_counts, 0, sizeof(metric->joint_counts));
    metric->joint_seconds = 0;
}

static void add_to_joint(struct derived_metric *metric, const struct recipe *recipe,
                         const double counts[MAX_EVENTS], double seconds)
{
    if (memcmp(&metric->joint_events, &recipe->events, sizeof(recipe->events)) != 0)
        zero_joint(metric);
    metric->joint_events = recipe->events;
    for (size_t i = 0; i < MAX_EVENTS; i++)
        if (event_set_has(&recipe->events, i) && isnan(counts[i]))
            return;
    for (size_t i = 0; i < MAX_EVENTS; i++)
        metric->joint_counts[i] += counts[i];
    metric->joint_seconds += seconds;
}

void derived_close(struct derived *derived, const struct tally *tally,
                   const struct interval *interval)
{
    bind(derived, tally);
    double counts[MAX_EVENTS];
    gather_counts(tally, SPAN_INTERVAL, counts);
    for (size_t i = 0; i < derived->metrics.count; i++) {
        struct derived_metric *metric = derived->metrics.items[i];
        const float value =
            (float)recipe_evaluate(derived->recipes.items, i, counts, interval->seconds);
        series_push(&metric->values, &value, sizeof(value));
        add_to_joint(metric, &derived->recipes.items[i], counts, interval->seconds);
    }
}

void derived_zero(struct derived *derived)
{
    vec_each (metric, &derived->metrics)
        zero_joint(*metric);
}

/* Passes on what is true of the inputs. */
static void inherit_marks(struct snapshot_metric *metric, struct recipe *recipe,
                          const struct tally *tally)
{
    const struct tallied_event *first = NULL;
    for (size_t i = 0; i < tally->events.count; i++) {
        const struct tallied_event *event = &tally->events.items[i];
        if (!event_set_has(&recipe->events, i))
            continue;
        if (!first)
            first = event;
        recipe->aligned &= event->stretch == first->stretch;
        recipe->seconds = first->shown.seconds[SPAN_TOTAL];
        metric->user_only |= event->shown.user_only;
        for (size_t span = 0; span < SPAN_COUNT; span++) {
            metric->partial[span] |= event->shown.figures[span].status == STATUS_PARTIAL;
            metric->low_coverage[span] |= event->shown.figures[span].low_coverage;
        }
    }
}

/* NULL if every input is being counted. */
static const char *find_obstacle(const struct recipe *recipe, const struct snapshot_metric *earlier,
                                 const struct tally *tally, struct dictionary *dictionary)
{
    if (!recipe->formula)
        return "its formula cannot be read";
    for (size_t i = 0; i < operand_count(recipe); i++) {
        const struct operand operand = recipe->operands[i];
        const struct tallied_event *event =
            operand.kind == OPERAND_EVENT ? &tally->events.items[operand.index] : NULL;
        const bool refused = event && event->status > STATUS_PARTIAL;
        if (refused && *event->shown.reason)
            return event->shown.reason;
        if (operand.kind == OPERAND_METRIC && !earlier[operand.index].measurable)
            return earlier[operand.index].reason;
        if (operand.kind == OPERAND_MISSING || refused || (event && event->shown.removed)) {
            char reason[NAME_SIZE];
            snprintf(reason, sizeof(reason), "needs %s", formula_name(recipe->formula, i));
            return dictionary_keep(dictionary, reason);
        }
    }
    return NULL;
}

static void publish_metrics(const struct derived *derived, const struct tally *tally,
                            struct dictionary *dictionary, struct store *store)
{
    const double *seconds = store->snapshot.seconds;
    double counts[SPAN_COUNT][MAX_EVENTS];
    gather_counts(tally, SPAN_INTERVAL, counts[SPAN_INTERVAL]);
    gather_counts(tally, SPAN_TOTAL, counts[SPAN_TOTAL]);
    struct recipe *recipes = derived->recipes.items;
    struct snapshot_metric *shown = store_allocate(store, derived->metrics.count, sizeof(*shown));
    for (size_t i = 0; i < derived->metrics.count; i++) {
        const struct derived_metric *metric = derived->metrics.items[i];
        shown[i] = metric->shown;
        recipes[i].aligned = true;
        recipes[i].seconds = seconds[SPAN_TOTAL];
        inherit_marks(&shown[i], &recipes[i], tally);
        const char *obstacle = find_obstacle(&recipes[i], shown, tally, dictionary);
        shown[i].measurable = !obstacle;
        shown[i].reason = obstacle ? obstacle : "";
        shown[i].values = store_trend(store, &metric->values);
        shown[i].value[SPAN_INTERVAL] =
            recipe_evaluate(recipes, i, counts[SPAN_INTERVAL], seconds[SPAN_INTERVAL]);
        shown[i].value[SPAN_TOTAL] =
            recipes[i].aligned ? recipe_evaluate(recipes, i, counts[SPAN_TOTAL], recipes[i].seconds)
            : metric->joint_seconds > 0
                ? recipe_evaluate(recipes, i, metric->joint_counts, metric->joint_seconds)
                : NAN;
    }
    store->snapshot.metrics = shown;
    store->snapshot.metric_count = derived->metrics.count;
}

static bool suits_functions(const struct recipe *recipe, const struct snapshot *snapshot)
{
    size_t inputs = 0;
    for (size_t i = 0; i < snapshot->event_count; i++) {
        if (event_set_has(&recipe->events, i) && !snapshot->events[i].sampled)
            return false;
        inputs += event_set_has(&recipe->events, i);
    }
    return inputs && !recipe->timed;
}

/* Whether an event is the instruction count, with any modifiers. */
static bool counts_instructions(const struct snapshot_event *event)
{
    return strcmp(event->canonical, "instructions") == 0 ||
           text_starts_with(event->canonical, "instructions:");
}

/* Gives functions the misses per thousand instructions of a sampled event, unless a metric already
 * sets the two against each other. */
static bool add_mpki(struct derived *derived, struct dictionary *dictionary,
                     const struct snapshot *snapshot, size_t index, struct function_metric *metric)
{
    const struct snapshot_event *misses = &snapshot->events[index];
    if (!misses->sampled || !strcasestr(misses->canonical, "miss"))
        return false;
    size_t base = 0;
    while (base < snapshot->event_count &&
           !(snapshot->events[base].sampled && counts_instructions(&snapshot->events[base]) &&
             snapshot->events[base].user_only == misses->user_only))
        base++;
    if (base == snapshot->event_count)
        return false;
    struct recipe recipe = {
        .formula = dictionary_keep_formula(dictionary, "1000 * misses / instructions"),
        .operands = {{OPERAND_EVENT, (uint8_t)index}, {OPERAND_EVENT, (uint8_t)base}},
    };
    event_set_add(&recipe.events, index);
    event_set_add(&recipe.events, base);
    vec_each (other, &derived->recipes)
        if (memcmp(&other->events, &recipe.events, sizeof(recipe.events)) == 0)
            return false;
    vec_push(&derived->recipes, recipe);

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

static void publish_function_metrics(struct derived *derived, struct dictionary *dictionary,
                                     struct store *store)
{
    struct snapshot *snapshot = &store->snapshot;
    struct function_metric metrics[MAX_METRICS + MAX_EVENTS];
    size_t recipes[COUNT_OF(metrics)];
    size_t count = 0;
    for (size_t i = 0; i < snapshot->metric_count; i++) {
        const struct snapshot_metric *metric = &snapshot->metrics[i];
        if (!metric->measurable || !suits_functions(&derived->recipes.items[i], snapshot))
            continue;
        metrics[count] =
            (struct function_metric){metric->name, metric->label, metric->help, metric->unit};
        recipes[count++] = i;
    }
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (add_mpki(derived, dictionary, snapshot, i, &metrics[count]))
            recipes[count++] = derived->recipes.count - 1;
    snapshot->function_metrics = store_copy(store, metrics, count, sizeof(*metrics));
    snapshot->function_metric_count = count;
    store->function_recipes = store_copy(store, recipes, count, sizeof(*recipes));
}

void derived_publish(struct derived *derived, const struct tally *tally,
                     struct dictionary *dictionary, struct store *store)
{
    bind(derived, tally);
    publish_metrics(derived, tally, dictionary, store);
    publish_function_metrics(derived, dictionary, store);
    store->recipe_count = derived->recipes.count;
    store->recipes =
        store_copy(store, derived->recipes.items, derived->recipes.count, sizeof(struct recipe));
}
