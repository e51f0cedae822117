#include "events/plan.h"

#include <string.h>

#include "events/catalog.h"
#include "events/metrics/metric_table.h"
#include "events/planner/grouping.h"
#include "events/planner/metric_inputs.h"
#include "events/planner/plan_notices.h"
#include "events/planner/plan_view.h"
#include "events/planner/samplers.h"
#include "events/tuning/precision.h"

struct plan {
    struct capabilities caps;
    struct metric_registry registry;
    struct event_cache cache;
    struct revision current;
    struct revision before; /* until the last change; empty if there is nothing to undo */
    struct view_storage published;
};

/* What must be sampled takes its counters first, and optional columns get those that are left. */
static bool (*const steps[])(const struct planner *) = {
    metric_inputs_bind, samplers_choose, grouping_place, samplers_fill, precision_choose,
};

/* Ends every change, made or not, by dropping the events that it only looked at. */
static bool finish(struct plan *plan, bool result)
{
    event_cache_prune(&plan->cache, &plan->published.view);
    return result;
}

static void forget_stale_columns(struct revision *revision)
{
    struct plan_inputs *inputs = &revision->inputs;
    size_t kept = 0;
    for (size_t i = 0; i < inputs->column_count; i++) {
        const struct event_use *use = revision_find(revision, inputs->columns[i].resolved);
        if (use && use->level >= USE_COUNTED)
            inputs->columns[kept++] = inputs->columns[i];
    }
    inputs->column_count = kept;
}

/* Puts the inputs in force, if a plan can be made of them in which `removed` is not shown. */
static bool replan(struct plan *plan, const struct plan_inputs *inputs,
                   const struct resolved_event *removed, struct error *err)
{
    struct revision next = {.inputs = *inputs};
    const struct planner planner = {&next,       &plan->current, inputs, &plan->registry,
                                    &plan->caps, &plan->cache,   err};
    bool good = true;
    for (size_t i = 0; good && i < COUNT_OF(steps); i++)
        good = steps[i](&planner);
    const struct event_use *kept = revision_find(&next, removed);
    if (good && kept && kept->level == USE_SHOWN)
        good = error_set(err, NULL, "%s is needed by a --metric or --fail-if formula",
                         removed->event.name);
    if (!good) {
        revision_free(&next);
        return finish(plan, false);
    }
    plan_view_label(&plan->published, &next, &plan->current);
    plan_notices_add(&planner);
    forget_stale_columns(&next);
    revision_free(&plan->before);
    plan->before = plan->current;
    plan->current = next;
    plan_view_update(&plan->published, &plan->current);
    return finish(plan, true);
}

bool plan_check_name(const struct plan *plan, const char *name, const char *what, struct error *err)
{
    const struct machine *machine = plan->caps.machine;
    vec_each (metric, &plan->registry.metrics)
        if (strcasecmp(metric->name, name) == 0)
            return true;
    if (strcmp(name, FORMULA_ELAPSED) == 0 || metric_table_has(name))
        return true;
    struct resolved_event *resolved = catalog_resolve(machine, name, what, &plan->registry, err);
    const bool found = resolved != NULL;
    resolved_event_free(resolved);
    return found;
}

/* Otherwise a typo in a metric that only a set brings would go unseen until the set is chosen. */
static bool check_set_metrics(const struct plan *plan, struct error *err)
{
    vec_each (metric, &plan->registry.metrics)
        for (size_t i = 0;
             metric->own && !metric->always && i < formula_name_count(metric->formula); i++)
            if (!plan_check_name(plan, formula_name(metric->formula, i), "event or metric", err))
                return false;
    return true;
}

struct plan *plan_create(const struct plan_request *request, const struct machine *machine,
                         const struct prober *prober, struct error *err)
{
    struct plan *plan = xcalloc(1, sizeof(*plan));
    plan->cache.caps = &plan->caps;
    struct plan_inputs *inputs = &plan->current.inputs;
    if (metric_registry_open(&plan->registry, machine, request, err) &&
        capabilities_probe(&plan->caps, machine, prober, request->per_cpu, err) &&
        check_set_metrics(plan, err) &&
        plan_inputs_init(inputs, request, &plan->registry, &plan->cache, err) &&
        replan(plan, inputs, NULL, err)) {
        plan->published.view.abilities = plan->caps.abilities;
        return plan;
    }
    plan_destroy(plan);
    return NULL;
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    vec_free(&plan->published.metrics);
    revision_free(&plan->current);
    revision_free(&plan->before);
    vec_each (gate, &plan->current.inputs.gates)
        formula_free(*gate);
    vec_free(&plan->current.inputs.gates);
    event_cache_free(&plan->cache);
    metric_registry_free(&plan->registry);
    free(plan);
}

const struct plan_view *plan_view(const struct plan *plan)
{
    return &plan->published.view;
}

bool plan_add_events(struct plan *plan, const char *list, struct error *err)
{
    struct plan_inputs inputs = plan->current.inputs;
    return plan_inputs_add_events(&inputs, list, &plan->cache, err)
               ? replan(plan, &inputs, NULL, err)
               : finish(plan, false);
}

/* A counted event, by the name that it is shown under or by any other spelling. */
static const struct event_use *find_counted(struct plan *plan, const char *name, struct error *err)
{
    const struct resolved_event *resolved = NULL;
    vec_each (shown, &plan->current.uses)
        if (!resolved && !shown->resolved->private_to &&
            strcmp(shown->resolved->event.name, name) == 0)
            resolved = shown->resolved;
    if (!resolved && !(resolved = event_cache_get(&plan->cache, name, NULL, NULL, err)))
        return NULL;
    const struct event_use *use = revision_find(&plan->current, resolved);
    if (use && use->level >= USE_COUNTED)
        return use;
    error_set(err, "add it first", "%.80s is not being counted", name);
    return NULL;
}

bool plan_remove_event(struct plan *plan, const char *name, struct error *err)
{
    const struct event_use *use = find_counted(plan, name, err);
    if (use && use->level != USE_SHOWN)
        error_set(err, NULL, "%.80s is not in the list of events", name);
    if (!use || use->level != USE_SHOWN)
        return finish(plan, false);
    struct plan_inputs inputs = plan->current.inputs;
    inputs.listed_count = 0;
    for (size_t i = 0; i < plan->current.inputs.listed_count; i++)
        if (plan->current.inputs.listed[i].resolved != use->resolved)
            inputs.listed[inputs.listed_count++] = plan->current.inputs.listed[i];
    return replan(plan, &inputs, use->resolved, err);
}

bool plan_choose_metric_sets(struct plan *plan, const char *sets, struct error *err)
{
    struct plan_inputs inputs = plan->current.inputs;
    inputs.sets = 0;
    return metric_registry_choose(&plan->registry, sets, &inputs.sets, err) &&
           replan(plan, &inputs, NULL, err);
}

bool plan_choose_leading(struct plan *plan, const char *name, struct error *err)
{
    struct plan_inputs inputs = plan->current.inputs;
    /* A period was meant for the event that led until now. */
    if (!inputs.rate.is_frequency)
        inputs.rate.value = 0;
    return plan_inputs_set_leading(&inputs, name, err) && replan(plan, &inputs, NULL, err);
}

bool plan_toggle_column(struct plan *plan, const char *name, struct error *err)
{
    if (plan->current.inputs.no_sample)
        return error_set(err, "choose an event to sample first", "sampling is off");
    const struct event_use *use = find_counted(plan, name, err);
    if (!use)
        return finish(plan, false);
    const struct sampler *sampler = revision_sampler(&plan->current, use->resolved);
    if (sampler && sampler->role == SAMPLER_LEADING)
        return finish(plan, error_set(err, "choose another event to lead first",
                                      "%s leads the sampling", use->resolved->event.name));
    struct plan_inputs inputs = plan->current.inputs;
    const struct column_choice *earlier = plan_inputs_column(&inputs, use->resolved);
    const size_t index = earlier ? (size_t)(earlier - inputs.columns) : inputs.column_count++;
    inputs.columns[index] = (struct column_choice){use->resolved, !sampler};
    return replan(plan, &inputs, NULL, err);
}

bool plan_sample_data(struct plan *plan, bool on, struct error *err)
{
    struct plan_inputs inputs = plan->current.inputs;
    inputs.data = on;
    return replan(plan, &inputs, NULL, err);
}

bool plan_adapt(struct plan *plan, struct plan_conditions conditions, struct error *err)
{
    struct plan_inputs inputs = plan->current.inputs;
    inputs.conditions = conditions;
    const struct revision before = plan->before;
    plan->before = (struct revision){0};
    const bool made = replan(plan, &inputs, NULL, err);
    revision_free(&plan->before);
    plan->before = before;
    return made;
}

bool plan_is_crowded_out(struct plan *plan)
{
    return grouping_is_crowded_out(&(struct planner){.next = &plan->current, .caps = &plan->caps});
}

void plan_undo(struct plan *plan)
{
    if (!plan->before.uses.count)
        return;
    revision_free(&plan->current);
    plan->current = plan->before;
    plan->before = (struct revision){0};
    plan_view_label(&plan->published, &plan->current, &plan->before);
    plan_view_update(&plan->published, &plan->current);
    finish(plan, true);
}
