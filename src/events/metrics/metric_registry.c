#include "events/metrics/metric_registry.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text/did_you_mean.h"
#include "base/text/text.h"
#include "events/metrics/core_type_metrics.h"
#include "events/metrics/metric_table.h"

#define SEPARATORS ", \t"

static void metric_free(struct metric *metric)
{
    free(metric->name);
    free(metric->label);
    free(metric->help);
    free(metric->text);
    formula_free(metric->formula);
}

void metric_registry_free(struct metric_registry *registry)
{
    vec_each (metric, &registry->metrics)
        metric_free(metric);
    vec_each (set, &registry->sets)
        free(*set);
    vec_free(&registry->metrics);
    vec_free(&registry->sets);
}

static struct metric *find_metric(const struct metric_registry *registry, const char *name)
{
    vec_each (metric, &registry->metrics)
        if (strcmp(metric->name, name) == 0)
            return metric;
    return NULL;
}

const struct metric *metric_registry_find(const struct metric_registry *registry,
                                          const struct metric *user, const char *name)
{
    const struct metric *found = find_metric(registry, name);
    /* Built-in formulas use only the top-down metrics; any other name in them is an event. */
    return user && !user->own && !text_starts_with(name, "topdown_") ? NULL : found;
}

static bool add_builtin_metrics(struct metric_registry *registry, const struct machine *machine,
                                struct error *err)
{
    struct builtin_metric row;
    for (size_t index = 0; metric_table_at(machine, index, &row); index++) {
        if (!row.formula)
            continue;
        struct formula *formula = formula_parse(row.formula, err);
        vec_push(&registry->metrics, (struct metric){.name = xstrdup(row.name),
                                                     .label = xstrdup(row.label),
                                                     .help = xstrdup(row.help),
                                                     .unit = row.unit,
                                                     .text = row.formula,
                                                     .formula = formula});
        if (!formula)
            return false;
    }
    return true;
}

static bool add_core_type_metrics(struct metric_registry *registry, const struct machine *machine,
                                  struct error *err)
{
    struct core_type_metric row;
    for (size_t index = 0; core_type_metric_at(machine, index, &row); index++) {
        struct formula *formula = formula_parse(row.formula, err);
        vec_push(&registry->metrics, (struct metric){.name = row.name,
                                                     .label = row.label,
                                                     .help = xstrdup(row.help),
                                                     .unit = row.unit,
                                                     .text = row.formula,
                                                     .formula = formula,
                                                     .core = row.core,
                                                     .sets = 1U << DEFAULT_SET});
        if (!formula)
            return false;
    }
    return true;
}

/* Splits NAME=REST. Returns REST, or NULL. */
static const char *split_definition(const char *text, const char *example,
                                    char name[METRIC_NAME_SIZE], struct error *err)
{
    static const char first[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";
    text += strspn(text, " \t");
    size_t length = 0;
    while (text[length] &&
           (strchr(first, text[length]) || (length && strchr("0123456789-.", text[length]))))
        length++;
    const char *equals = text + length + strspn(text + length, " \t");
    if (!length || *equals != '=') {
        error_set(err, NULL, "'%.80s' does not start with a name and '='", text);
        error_remedy(err, "write it as %s", example);
        return NULL;
    }
    if (length >= METRIC_NAME_SIZE) {
        error_set(err, "shorten it", "a name may be at most %d bytes long", METRIC_NAME_SIZE - 1);
        return NULL;
    }
    text_copy(name, length + 1, text);
    return equals + 1 + strspn(equals + 1, " \t");
}

static enum metric_unit unit_by_name(const char *name)
{
    if (text_ends_with(name, "_percent"))
        return METRIC_PERCENT;
    return text_ends_with(name, "_per_second") ? METRIC_PER_SECOND : METRIC_NUMBER;
}

/* It may replace a built-in one. */
static bool add_own_metric(struct metric_registry *registry, const char *definition, bool always,
                           struct error *err)
{
    char name[METRIC_NAME_SIZE];
    const char *text = split_definition(definition, "'cpi=cycles / instructions'", name, err);
    if (text && strcmp(name, FORMULA_ELAPSED) == 0)
        return error_set(err, "choose another name", "elapsed_s cannot be redefined");
    struct metric *earlier = text ? find_metric(registry, name) : NULL;
    if (earlier && earlier->own && strcmp(earlier->text, text) != 0)
        return error_set(err, "keep one, or rename the other", "the metric %s is defined twice",
                         name);
    struct formula *formula = text ? formula_parse(text, err) : NULL;
    if (!formula)
        return false;
    const struct metric metric = {.name = xstrdup(name),
                                  .label = xstrdup(name),
                                  .help = xasprintf("Your own metric: %.200s", text),
                                  .unit = unit_by_name(name),
                                  .text = xstrdup(text),
                                  .formula = formula,
                                  .own = true,
                                  .always = always};
    if (earlier) {
        metric_free(earlier);
        *earlier = metric;
    } else {
        vec_push(&registry->metrics, metric);
    }
    return true;
}

static bool uses_any_from(const struct metric_registry *registry, const struct metric *metric,
                          size_t first)
{
    for (size_t i = 0; i < formula_name_count(metric->formula); i++) {
        const struct metric *used =
            metric_registry_find(registry, metric, formula_name(metric->formula, i));
        if (used && used >= registry->metrics.items + first)
            return true;
    }
    return false;
}

/* Moves each metric after those that it uses, and otherwise keeps the order. */
static bool sort_by_use(struct metric_registry *registry, struct error *err)
{
    struct metric *metrics = registry->metrics.items;
    for (size_t placed = 0; placed < registry->metrics.count; placed++) {
        size_t next = placed;
        while (next < registry->metrics.count && uses_any_from(registry, &metrics[next], placed))
            next++;
        if (next == registry->metrics.count)
            return error_set(err, "give each metric a name that its inputs do not have",
                             "the metric %s rests on a circular definition", metrics[placed].name);
        const struct metric ready = metrics[next];
        memmove(metrics + placed + 1, metrics + placed, (next - placed) * sizeof(*metrics));
        metrics[placed] = ready;
    }
    return true;
}

static size_t find_set(const struct metric_registry *registry, const char *name)
{
    size_t index = 0;
    while (index < registry->sets.count && strcasecmp(registry->sets.items[index], name) != 0)
        index++;
    return index;
}

static bool refuse_member(const struct metric_registry *registry, const char *set, const char *name,
                          struct error *err)
{
    struct did_you_mean nearest = {.typed = name};
    vec_each (metric, &registry->metrics)
        did_you_mean_offer(&nearest, metric->name);
    char *close = did_you_mean_text(&nearest);
    error_set(err, "perftop --list metric shows them", "unknown metric '%.80s' in the set %s", name,
              set);
    if (close)
        error_remedy(err, "did you mean %s?", close);
    free(close);
    return false;
}

/* A member that only other CPUs have is left out, so that one settings file serves them all. */
static bool add_set(struct metric_registry *registry, const struct machine *machine,
                    const char *name, const char *members, struct error *err)
{
    const size_t index = find_set(registry, name);
    if (index == MAX_METRIC_SETS)
        return error_set(err, "define fewer", "there may be at most %d metric sets",
                         MAX_METRIC_SETS);
    if (index < registry->sets.count)
        return error_set(err, "choose another name", "there is already a metric set %s", name);
    vec_push(&registry->sets, xstrdup(name));
    char *copy = xstrdup(members);
    char *rest = copy;
    bool good = true;
    for (const char *member = NULL; good && (member = strsep(&rest, SEPARATORS));) {
        struct metric *metric = find_metric(registry, member);
        if (metric)
            metric->sets |= UINT64_C(1) << index;
        else if (*member && machine && !metric_table_has(member))
            good = refuse_member(registry, name, member, err);
    }
    free(copy);
    return good;
}

static bool add_sets(struct metric_registry *registry, const struct machine *machine,
                     const struct plan_request *request, struct error *err)
{
    for (size_t i = 0; metric_table_set(i); i++)
        add_set(registry, NULL, metric_table_set(i)->name, metric_table_set(i)->metrics, err);
    for (size_t i = 0; i < request->user_set_count; i++) {
        char name[METRIC_NAME_SIZE];
        const char *members =
            split_definition(request->user_sets[i], "mine=ipc,l2_mpki", name, err);
        if (!members || !add_set(registry, machine, name, members, err))
            return false;
    }
    return true;
}

bool metric_registry_open(struct metric_registry *registry, const struct machine *machine,
                          const struct plan_request *request, struct error *err)
{
    *registry = (struct metric_registry){0};
    if (request->metric_count + request->own_metric_count > MAX_OWN_METRICS)
        return error_set(err, "define fewer", "there may be at most %d metrics of your own",
                         MAX_OWN_METRICS);
    bool good = add_builtin_metrics(registry, machine, err) &&
                add_core_type_metrics(registry, machine, err);
    for (size_t i = 0; good && i < request->own_metric_count; i++)
        good = add_own_metric(registry, request->own_metrics[i], false, err);
    for (size_t i = 0; good && i < request->metric_count; i++)
        good = add_own_metric(registry, request->metrics[i], true, err);
    return good && sort_by_use(registry, err) && add_sets(registry, machine, request, err);
}

static bool refuse_set(const struct metric_registry *registry, const char *name, struct error *err)
{
    struct buffer all = {0};
    vec_each (set, &registry->sets)
        buffer_printf(&all, "%s%s", all.size ? ", " : "", *set);
    error_set(err, NULL, "unknown metric set '%.80s'", name);
    error_remedy(err, "choose from %s", buffer_text(&all));
    buffer_free(&all);
    return false;
}

bool metric_registry_choose(const struct metric_registry *registry, const char *list,
                            uint64_t *sets, struct error *err)
{
    char *copy = xstrdup(list);
    char *rest = copy;
    bool good = true;
    for (const char *name = NULL; good && (name = strsep(&rest, SEPARATORS));) {
        const size_t index = find_set(registry, name);
        if (index < registry->sets.count)
            *sets |= UINT64_C(1) << index;
        else if (*name)
            good = refuse_set(registry, name, err);
    }
    free(copy);
    return good;
}
