#include "events/planner/metric_inputs.h"

#include <string.h>

#include "base/text/gate_figure.h"
#include "events/metrics/metric_table.h"
#include "events/names/pmu.h"
#include "events/tuning/core_types.h"

enum demand {
    DEMAND_NONE,
    DEMAND_IF_SAMPLED,
    DEMAND_DECLARE, /* from whatever events are counted anyway */
    DEMAND_OPEN,    /* with the events that it needs */
};

static bool names_event(const struct metric_registry *registry, const struct metric *user,
                        const char *name)
{
    return strcmp(name, FORMULA_ELAPSED) != 0 && !metric_registry_find(registry, user, name);
}

static void demand_inputs(const struct metric_registry *registry, const struct metric *user,
                          const struct formula *formula, enum demand demand, enum demand *demands)
{
    for (size_t i = 0; i < formula_name_count(formula); i++) {
        const struct metric *used = metric_registry_find(registry, user, formula_name(formula, i));
        if (used && demands[used - registry->metrics.items] < demand)
            demands[used - registry->metrics.items] = demand;
    }
}

/* One for each of the registry's metrics. The caller frees them. */
static enum demand *find_demands(const struct metric_registry *registry,
                                 const struct plan_inputs *inputs)
{
    enum demand *demands = xcalloc(registry->metrics.count, sizeof(*demands));
    for (size_t i = 0; i < inputs->gates.count; i++)
        demand_inputs(registry, NULL, inputs->gates.items[i], DEMAND_OPEN, demands);
    for (size_t i = registry->metrics.count; i-- > 0;) {
        const struct metric *metric = &registry->metrics.items[i];
        if (metric->always || metric->sets & inputs->sets)
            demands[i] = DEMAND_OPEN;
        else if (!demands[i] && metric->sets & 1U << DEFAULT_SET)
            demands[i] = metric->own ? DEMAND_OPEN : DEMAND_DECLARE;
        else if (!demands[i] && !metric->own && metric_table_is_per_function(metric->name))
            demands[i] = DEMAND_IF_SAMPLED;
        demand_inputs(registry, metric, metric->formula, demands[i], demands);
    }
    return demands;
}

static const char *set_of(const struct metric_registry *registry, const struct metric *metric,
                          uint64_t chosen)
{
    const uint64_t shown = metric->sets & (chosen | 1U << DEFAULT_SET);
    if (shown)
        return registry->sets.items[__builtin_ctzll(shown)];
    if (metric->own)
        return "";
    return registry->sets.items[metric->sets ? __builtin_ctzll(metric->sets) : DEFAULT_SET];
}

/* In a user's formula, a name means exactly that event. */
static struct resolved_event *open_as_typed(const struct planner *planner, const char *name)
{
    struct resolved_event *resolved =
        event_cache_get(planner->cache, name, planner->registry, NULL, planner->err);
    const bool is_time = resolved && (resolved == planner->next->clock ||
                                      resolved->event.source == SOURCE_USER_TIME ||
                                      resolved->event.source == SOURCE_SYSTEM_TIME);
    const enum use_level level = is_time ? USE_COUNTED : USE_SHOWN;
    return resolved && revision_use(planner->next, resolved, level, planner->err) ? resolved : NULL;
}

static bool bind_own(const struct planner *planner, struct bound_metric *bound)
{
    for (size_t i = 0; i < bound->name_count; i++)
        if (bound->event_names[i] &&
            !(bound->inputs[i] = open_as_typed(planner, bound->event_names[i])))
            return false;
    return true;
}

/* A gate is judged on the summary, which knows only an event's shown and canonical names. */
static bool open_for_gate(const struct planner *planner, const struct formula *gate)
{
    for (size_t i = 0; i < formula_name_count(gate); i++) {
        const char *name = formula_name(gate, i);
        if (!names_event(planner->registry, NULL, name) || gate_figure_of(name))
            continue;
        const struct resolved_event *resolved = open_as_typed(planner, name);
        if (!resolved)
            return false;
        if (strcmp(resolved->event.name, name) == 0 || strcmp(resolved->event.canonical, name) == 0)
            continue;
        struct resolved_event *spelled = event_cache_spelled(planner->cache, name);
        if (!revision_use(planner->next, spelled, USE_COUNTED, planner->err))
            return false;
    }
    return true;
}

/* Whether a ratio of the two means anything: the same modes, on the same CPUs. */
static bool comparable(const struct resolved_event *a, const struct resolved_event *b)
{
    return !a->event.hardware || !b->event.hardware || !resolved_event_is_available(a) ||
           !resolved_event_is_available(b) || resolved_event_same_scope(a, b);
}

/* The counted event with this plain name. One that opens is best, then one without modifiers. */
static struct resolved_event *find_counted(const struct revision *next, const char *name,
                                           const struct resolved_event *beside)
{
    struct resolved_event *best = NULL;
    int best_score = -1;
    vec_each (use, &next->uses) {
        struct resolved_event *resolved = use->resolved;
        if (use->level < USE_COUNTED || resolved->private_to ||
            strcmp(resolved->plain_name, name) != 0 || (beside && !comparable(resolved, beside)))
            continue;
        const int score = 4 * resolved_event_is_available(resolved) +
                          2 * !resolved->modifiers.modes +
                          (strcmp(resolved->event.canonical, name) == 0);
        if (score > best_score) {
            best = resolved;
            best_score = score;
        }
    }
    return best;
}

/* Binds the names to events that are comparable with `reference`. False if any is left unbound. */
static bool bind_beside(const struct planner *planner, struct bound_metric *bound,
                        const struct resolved_event *reference)
{
    bool complete = true;
    for (size_t i = 0; i < bound->name_count; i++) {
        if (!bound->event_names[i])
            continue;
        bound->inputs[i] = find_counted(planner->next, bound->event_names[i], reference);
        complete &= bound->inputs[i] != NULL;
        if (!reference && bound->inputs[i] && bound->inputs[i]->event.hardware)
            reference = bound->inputs[i];
    }
    return complete;
}

/* A built-in formula takes any spelling of its events, as long as their modifiers agree. */
static bool bind_to_counted(const struct planner *planner, struct bound_metric *bound)
{
    if (bind_beside(planner, bound, NULL))
        return true;
    vec_each (use, &planner->next->uses)
        if (use->resolved->event.hardware && resolved_event_is_available(use->resolved) &&
            bind_beside(planner, bound, use->resolved))
            return true;
    return bind_beside(planner, bound, NULL);
}

/* If an input exists on one core type only, the others must be counted there only. Such counts
 * cannot be scaled, so the metric gets copies of its own, which are sure to share a group. */
static void keep_to_common_cores(const struct planner *planner, struct bound_metric *bound)
{
    const struct pmu_list *pmus = machine_pmus(planner->caps->machine);
    const struct pmu *common = NULL;
    for (size_t i = 0; i < bound->name_count; i++) {
        const struct resolved_event *input = bound->inputs[i];
        for (size_t core = 0; input && core < pmus->core_count; core++)
            if (input->event.reach == REACH_SOME_CPUS && !common &&
                input->event.parts[0].cpus == pmus->all.items[core].cpus)
                common = &pmus->all.items[core];
    }
    for (size_t i = 0; common && i < bound->name_count; i++) {
        const char *plain = bound->event_names[i];
        if (!bound->inputs[i])
            continue;
        char *name = strchr(plain, '/') ? xstrdup(plain) : xasprintf("%s/%s/", common->name, plain);
        bound->inputs[i] = event_cache_builtin(planner->cache, name, bound->metric->name);
        free(name);
    }
}

static bool open_builtin(const struct planner *planner, struct bound_metric *bound)
{
    const size_t count = bound->name_count;
    for (size_t i = 0; i < count; i++)
        if (bound->event_names[i])
            bound->inputs[i] = event_cache_builtin(planner->cache, bound->event_names[i], NULL);
    keep_to_common_cores(planner, bound);
    struct resolved_event *missing = NULL;
    for (size_t i = count; i-- > 0;)
        if (bound->inputs[i] && !resolved_event_is_available(bound->inputs[i]))
            missing = bound->inputs[i];
    for (size_t i = 0; i < count; i++) {
        /* If one input is missing, it replaces the others, which would waste counters. */
        if (missing && bound->inputs[i])
            bound->inputs[i] = missing;
        if (bound->inputs[i] &&
            !revision_use(planner->next, bound->inputs[i], USE_COUNTED, planner->err))
            return false;
    }
    return true;
}

/* A set that was asked for must not pass off page-faults:k, say, as all faults. */
static bool is_narrowed(const struct bound_metric *bound)
{
    for (size_t i = 0; i < FORMULA_MAX_NAMES; i++) {
        const struct resolved_event *input = bound->inputs[i];
        if (input && (input->bound_cpu || input->event.status == STATUS_DENIED ||
                      (!input->event.hardware && input->modifiers.modes & ~(unsigned)MODE_USER)))
            return true;
    }
    return false;
}

static bool bind_metric(const struct planner *planner, const struct metric *metric,
                        enum demand demand)
{
    struct bound_metric bound = {.metric = metric,
                                 .set = set_of(planner->registry, metric, planner->inputs->sets),
                                 .if_sampled = demand == DEMAND_IF_SAMPLED};
    bound.name_count = formula_name_count(metric->formula);
    for (size_t i = 0; i < bound.name_count; i++)
        if (names_event(planner->registry, metric, formula_name(metric->formula, i)))
            bound.event_names[i] = formula_name(metric->formula, i);
    if (bound.if_sampled)
        bound.set = planner->registry->sets.items[DEFAULT_SET];
    bool good = true;
    if (metric->own)
        good = bind_own(planner, &bound);
    else if ((!bind_to_counted(planner, &bound) || is_narrowed(&bound)) && demand == DEMAND_OPEN)
        good = open_builtin(planner, &bound);
    vec_push(&planner->next->metrics, bound);
    return good;
}

static bool use_listed_and_times(const struct planner *planner)
{
    static const char *const times[] = {"task-clock", "user_time", "system_time"};
    struct revision *next = planner->next;
    bool good = true;
    for (size_t i = 0; good && i < planner->inputs->listed_count; i++)
        good = revision_use(next, planner->inputs->listed[i].resolved, USE_SHOWN, planner->err);
    for (size_t i = 0; good && i < COUNT_OF(times); i++)
        good = revision_use(next, event_cache_builtin(planner->cache, times[i], NULL), USE_COUNTED,
                            planner->err);
    next->clock = event_cache_builtin(planner->cache, times[0], NULL);
    return good && (resolved_event_is_available(next->clock) ||
                    resolved_event_explain(next->clock, "count", planner->err));
}

bool metric_inputs_bind(const struct planner *planner)
{
    const struct metric_registry *registry = planner->registry;
    const struct plan_inputs *inputs = planner->inputs;
    enum demand *demands = find_demands(registry, inputs);
    bool good = use_listed_and_times(planner);
    for (size_t i = 0; good && i < inputs->gates.count; i++)
        good = open_for_gate(planner, inputs->gates.items[i]);
    for (size_t i = 0; good && i < registry->metrics.count; i++)
        good = !demands[i] || bind_metric(planner, &registry->metrics.items[i], demands[i]);
    /* A later metric may have opened what an earlier one lacked. */
    vec_each (bound, &planner->next->metrics)
        if (good && demands[bound->metric - registry->metrics.items] < DEMAND_OPEN)
            bind_to_counted(planner, bound);
    free(demands);
    return good && core_types_bind(planner);
}
