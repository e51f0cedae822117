/* Decides which metrics are declared, and binds each name in their formulas to an event. */
#include <string.h>

#include "events/metrics/metric_table.h"
#include "events/names/pmu.h"
#include "events/planner/plan_builder.h"

enum demand {
    DEMAND_NONE,
    DEMAND_IF_SAMPLED,
    DEMAND_DECLARE, /* from whatever events are counted anyway */
    DEMAND_OPEN,    /* with the events that it needs */
};

static bool names_event(const struct book *book, const struct metric *user, const char *name)
{
    return strcmp(name, "elapsed_s") != 0 && !book_find(book, user, name);
}

static void demand_inputs(const struct book *book, const struct metric *user,
                          const struct formula *formula, enum demand demand, enum demand *demands)
{
    for (size_t i = 0; i < formula_name_count(formula); i++) {
        const struct metric *used = book_find(book, user, formula_name(formula, i));
        if (used && demands[used - book->metrics.items] < demand)
            demands[used - book->metrics.items] = demand;
    }
}

/* One for each of the book's metrics. The caller frees them. */
static enum demand *find_demands(const struct book *book, const struct wishes *wishes)
{
    enum demand *demands = xcalloc(book->metrics.count, sizeof(*demands));
    for (size_t i = 0; i < wishes->gate_count; i++)
        demand_inputs(book, NULL, wishes->gates[i], DEMAND_OPEN, demands);
    for (size_t i = book->metrics.count; i-- > 0;) {
        const struct metric *metric = &book->metrics.items[i];
        if (metric->always || metric->sets & wishes->sets)
            demands[i] = DEMAND_OPEN;
        else if (!demands[i] && metric->sets & 1U << BOOK_DEFAULT_SET)
            demands[i] = metric->own ? DEMAND_OPEN : DEMAND_DECLARE;
        else if (!demands[i] && !metric->own && metric_table_is_per_function(metric->name))
            demands[i] = DEMAND_IF_SAMPLED;
        demand_inputs(book, metric, metric->formula, demands[i], demands);
    }
    return demands;
}

static const char *set_of(const struct book *book, const struct metric *metric, uint64_t chosen)
{
    const uint64_t shown = metric->sets & (chosen | 1U << BOOK_DEFAULT_SET);
    if (shown)
        return book->sets.items[__builtin_ctzll(shown)];
    if (metric->own)
        return "";
    return book->sets.items[metric->sets ? __builtin_ctzll(metric->sets) : BOOK_DEFAULT_SET];
}

/* In a user's formula, a name means exactly that event. */
static struct resolved_event *open_as_typed(const struct drafting *drafting, const char *name)
{
    struct resolved_event *spec =
        pool_get(drafting->pool, name, drafting->book, NULL, drafting->err);
    const bool is_time =
        spec && (spec == drafting->draft->clock || spec->event.source == SOURCE_USER_TIME ||
                 spec->event.source == SOURCE_SYSTEM_TIME);
    const struct use use = {.spec = spec, .visible = !is_time, .counted = true};
    return spec && draft_use(drafting->draft, use, drafting->err) ? spec : NULL;
}

static bool bind_own(const struct drafting *drafting, struct bound_metric *bound)
{
    const struct metric *metric = bound->metric;
    for (size_t i = 0; i < formula_name_count(metric->formula); i++) {
        const char *name = formula_name(metric->formula, i);
        if (names_event(drafting->book, metric, name) &&
            !(bound->inputs[i] = open_as_typed(drafting, name)))
            return false;
    }
    return true;
}

/* A gate is judged on the summary, where an event answers only to its name and its canonical. */
static bool open_for_gate(const struct drafting *drafting, const struct formula *gate)
{
    for (size_t i = 0; i < formula_name_count(gate); i++) {
        const char *name = formula_name(gate, i);
        if (!names_event(drafting->book, NULL, name))
            continue;
        const struct resolved_event *spec = open_as_typed(drafting, name);
        if (!spec)
            return false;
        if (strcmp(spec->event.name, name) == 0 || strcmp(spec->event.canonical, name) == 0)
            continue;
        const struct use twin = {pool_get_spelled(drafting->pool, spec, name), false, true};
        if (!draft_use(drafting->draft, twin, drafting->err))
            return false;
    }
    return true;
}

/* Whether a ratio of the two means anything: the same modes, on the same CPUs. */
static bool comparable(const struct resolved_event *a, const struct resolved_event *b)
{
    if (!a->event.hardware || !b->event.hardware || !resolved_event_is_available(a) ||
        !resolved_event_is_available(b))
        return true;
    return resolved_event_same_scope(a, b);
}

/* The counted event with this meaning, at best one without modifiers. */
static struct resolved_event *find_counted(const struct draft *draft, const char *meaning,
                                           const struct resolved_event *beside)
{
    struct resolved_event *best = NULL;
    int best_score = -1;
    for (size_t i = 0; i < draft->use_count; i++) {
        struct resolved_event *spec = draft->uses[i].spec;
        if (!draft->uses[i].counted || spec->owner || !resolved_event_means(spec, meaning) ||
            (beside && !comparable(spec, beside)))
            continue;
        const int score = 4 * resolved_event_is_available(spec) + 2 * !spec->modifiers.modes +
                          (strcmp(spec->event.canonical, meaning) == 0);
        if (score > best_score) {
            best = spec;
            best_score = score;
        }
    }
    return best;
}

/* Binds the names to events that are comparable with `anchor`. False if any is left unbound. */
static bool bind_beside(const struct drafting *drafting, struct bound_metric *bound,
                        const struct resolved_event *anchor)
{
    const struct metric *metric = bound->metric;
    bool complete = true;
    for (size_t i = 0; i < formula_name_count(metric->formula); i++) {
        const char *name = formula_name(metric->formula, i);
        if (!names_event(drafting->book, metric, name))
            continue;
        bound->inputs[i] = find_counted(drafting->draft, name, anchor);
        complete &= bound->inputs[i] != NULL;
        if (!anchor && bound->inputs[i] && bound->inputs[i]->event.hardware)
            anchor = bound->inputs[i];
    }
    return complete;
}

/* A built-in formula takes any spelling of its events, as long as their modifiers agree. */
static bool bind_to_counted(const struct drafting *drafting, struct bound_metric *bound)
{
    const struct draft *draft = drafting->draft;
    if (bind_beside(drafting, bound, NULL))
        return true;
    for (size_t i = 0; i < draft->use_count; i++) {
        const struct resolved_event *anchor = draft->uses[i].spec;
        if (anchor->event.hardware && resolved_event_is_available(anchor) &&
            bind_beside(drafting, bound, anchor))
            return true;
    }
    return bind_beside(drafting, bound, NULL);
}

/* If an input exists on one core type only, the others must be counted there only. Such counts
 * cannot be scaled, so the metric gets copies of its own, which are sure to share a group. */
static void keep_to_common_cores(const struct drafting *drafting, struct bound_metric *bound)
{
    const struct formula *formula = bound->metric->formula;
    const struct pmu_list *pmus = machine_pmus(drafting->bench->machine);
    const struct pmu *common = NULL;
    for (size_t i = 0; i < formula_name_count(formula); i++) {
        const struct resolved_event *input = bound->inputs[i];
        for (size_t core = 0; input && core < pmus->core_count; core++)
            if (input->event.reach == REACH_SOME_CPUS && !common &&
                input->event.parts[0].cpus == pmus->all.items[core].cpus)
                common = &pmus->all.items[core];
    }
    for (size_t i = 0; common && i < formula_name_count(formula); i++) {
        const char *plain = formula_name(formula, i);
        if (!bound->inputs[i])
            continue;
        char *name = strchr(plain, '/') ? xstrdup(plain) : xasprintf("%s/%s/", common->name, plain);
        bound->inputs[i] = pool_get_private(drafting->pool, name, bound->metric->name);
        free(name);
    }
}

static bool open_builtin(const struct drafting *drafting, struct bound_metric *bound)
{
    const struct metric *metric = bound->metric;
    const size_t count = formula_name_count(metric->formula);
    for (size_t i = 0; i < count; i++) {
        const char *name = formula_name(metric->formula, i);
        if (names_event(drafting->book, metric, name))
            bound->inputs[i] = pool_get_builtin(drafting->pool, name);
    }
    keep_to_common_cores(drafting, bound);
    struct resolved_event *missing = NULL;
    for (size_t i = count; i-- > 0;)
        if (bound->inputs[i] && !resolved_event_is_available(bound->inputs[i]))
            missing = bound->inputs[i];
    for (size_t i = 0; i < count; i++) {
        /* One missing input stands for all, so that the rest take no counters for nothing. */
        if (missing && bound->inputs[i])
            bound->inputs[i] = missing;
        if (bound->inputs[i] &&
            !draft_use(drafting->draft, (struct use){bound->inputs[i], false, true}, drafting->err))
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

static bool bind_metric(const struct drafting *drafting, const struct metric *metric,
                        enum demand demand)
{
    struct bound_metric bound = {.metric = metric,
                                 .set = set_of(drafting->book, metric, drafting->wishes->sets),
                                 .if_sampled = demand == DEMAND_IF_SAMPLED};
    if (bound.if_sampled)
        bound.set = drafting->book->sets.items[BOOK_DEFAULT_SET];
    bool good = true;
    if (metric->own)
        good = bind_own(drafting, &bound);
    else if ((!bind_to_counted(drafting, &bound) || is_narrowed(&bound)) && demand == DEMAND_OPEN)
        good = open_builtin(drafting, &bound);
    vec_push(&drafting->draft->metrics, bound);
    return good;
}

static bool use_listed_and_times(const struct drafting *drafting)
{
    static const char *const times[] = {"task-clock", "user_time", "system_time"};
    struct draft *draft = drafting->draft;
    const struct wishes *wishes = drafting->wishes;
    bool good = true;
    for (size_t i = 0; good && i < wishes->listed_count; i++)
        good = draft_use(draft, (struct use){wishes->listed[i].spec, true, true}, drafting->err);
    for (size_t i = 0; good && i < COUNT_OF(times); i++) {
        struct resolved_event *spec = pool_get_builtin(drafting->pool, times[i]);
        good = draft_use(draft, (struct use){spec, false, true}, drafting->err);
    }
    draft->clock = pool_get_builtin(drafting->pool, times[0]);
    return good && (resolved_event_is_available(draft->clock) ||
                    resolved_event_explain(draft->clock, "count", drafting->err));
}

bool binding_run(const struct drafting *drafting)
{
    const struct book *book = drafting->book;
    const struct wishes *wishes = drafting->wishes;
    enum demand *demands = find_demands(book, wishes);
    bool good = use_listed_and_times(drafting);
    for (size_t i = 0; good && i < wishes->gate_count; i++)
        good = open_for_gate(drafting, wishes->gates[i]);
    for (size_t i = 0; good && i < book->metrics.count; i++)
        good = !demands[i] || bind_metric(drafting, &book->metrics.items[i], demands[i]);
    /* A later metric may have opened what an earlier one lacked. */
    vec_each (bound, &drafting->draft->metrics)
        if (good && demands[bound->metric - book->metrics.items] < DEMAND_OPEN)
            bind_to_counted(drafting, bound);
    free(demands);
    return good;
}
