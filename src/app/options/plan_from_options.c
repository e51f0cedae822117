#include "app/options/plan_from_options.h"

#include <string.h>

#include "base/text/text.h"
#include "kernel/probe.h"
#include "report/columns.h"

#define EVENTS_VARIABLE "PERF_EVENTS"
#define BLANKS " \t\r\n"

struct request_lists {
    text_list events;
    text_list metric_sets;
    text_list metrics;
    text_list own_metrics;
    text_list user_sets;
    bool saved_events; /* the first of `events` is from the settings */
};

static bool replaces_default(const char *list)
{
    return list[strspn(list, BLANKS)] != '+';
}

static bool options_replace_default(const struct options *options)
{
    vec_each (list, &options->measure.events)
        if (replaces_default(*list))
            return true;
    return false;
}

/* The variable's list, if it is in force. */
static const char *variable_events(const struct options *options)
{
    const char *list = getenv(EVENTS_VARIABLE);
    return list && list[strspn(list, "," BLANKS)] && !options_replace_default(options) ? list
                                                                                       : NULL;
}

void plan_sources_init(struct plan_with *sources, const struct options *options,
                       const struct settings *settings)
{
    *sources = (struct plan_with){.options = options, .settings = settings};
    sources->machine = machine_open("");
    sources->prober = probe_create(kernel_linux(), sources->machine);
    if (variable_events(options))
        sources->notice = xasprintf("events come from " EVENTS_VARIABLE
                                    "=%.200s; unset it, or use -e, to choose others",
                                    variable_events(options));
}

void plan_sources_free(struct plan_with *sources)
{
    if (!sources->machine)
        return;
    probe_destroy(sources->prober);
    machine_close(sources->machine);
    free(sources->notice);
}

static bool any_set_names(const struct settings *settings, const char *metric)
{
    vec_each (entry, &settings->entries) {
        const char *member = entry->key == SETTING_SET ? strchr(entry->value, '=') : NULL;
        for (; member; member = strchr(member + 1, ',')) {
            char *name = xstrndup(member + 1, strcspn(member + 1, ","));
            const bool same = settings_same_name(name, metric);
            free(name);
            if (same)
                return true;
        }
    }
    return false;
}

static bool options_define(const struct options *options, const char *metric)
{
    vec_each (own, &options->measure.metrics)
        if (settings_same_name(*own, metric))
            return true;
    return false;
}

/* The list that a setting joins, or NULL if an option or the variable overrides it. */
static text_list *list_for(const struct plan_with *sources, const struct setting *entry,
                           struct request_lists *lists)
{
    const struct options *options = sources->options;
    if (!*entry->value)
        return NULL;
    switch (entry->key) {
    case SETTING_METRIC:
        if (options_define(options, entry->value))
            return NULL;
        return any_set_names(sources->settings, entry->value) ? &lists->own_metrics
                                                              : &lists->metrics;
    case SETTING_SET:
        return &lists->user_sets;
    case SETTING_EVENTS:
        return variable_events(options) || options_replace_default(options) ? NULL : &lists->events;
    case SETTING_METRICS:
        return options->measure.metric_sets.count ? NULL : &lists->metric_sets;
    default:
        return NULL;
    }
}

static void add_all(text_list *list, const text_list *more)
{
    vec_each (text, more)
        vec_push(list, *text);
}

static struct plan *plan_lists(const struct plan_with *sources, const struct options *options,
                               struct request_lists *lists, struct error *err)
{
    const struct measure_options *measure = &options->measure;
    const struct target_options *target = &sources->options->target;
    add_all(&lists->events, &measure->events);
    add_all(&lists->metric_sets, &measure->metric_sets);
    add_all(&lists->metrics, &measure->metrics);
    const struct plan_request request = {
        .event_lists = lists->events.items,
        .event_list_count = lists->events.count,
        .first_list_saved = lists->saved_events,
        .metric_sets = lists->metric_sets.items,
        .metric_set_count = lists->metric_sets.count,
        .metrics = lists->metrics.items,
        .metric_count = lists->metrics.count,
        .user_sets = lists->user_sets.items,
        .user_set_count = lists->user_sets.count,
        .own_metrics = lists->own_metrics.items,
        .own_metric_count = lists->own_metrics.count,
        .gates = options->gates.items,
        .gate_count = options->gates.count,
        .sample_event = measure->sample_event,
        .no_sample = measure->no_sample,
        .frequency = measure->frequency,
        .period = measure->period,
        .data = measure->data,
        .per_cpu = target->all_cpus || target->cgroup || cpuset_count(&target->cpus),
    };
    struct plan *plan = plan_create(&request, sources->machine, sources->prober, err);
    vec_free(&lists->events);
    vec_free(&lists->metric_sets);
    vec_free(&lists->metrics);
    vec_free(&lists->own_metrics);
    vec_free(&lists->user_sets);
    return plan;
}

/* With the first `setting_count` settings, then `variable`, then `options`. */
static struct plan *plan_with(const struct plan_with *sources, size_t setting_count,
                              const char *variable, const struct options *options,
                              struct error *err)
{
    struct request_lists lists = {0};
    for (size_t i = 0; i < setting_count; i++) {
        const struct setting *entry = &sources->settings->entries.items[i];
        text_list *list = list_for(sources, entry, &lists);
        if (list)
            vec_push(list, entry->value);
    }
    lists.saved_events = lists.events.count;
    if (variable)
        vec_push(&lists.events, variable);
    return plan_lists(sources, options, &lists, err);
}

static bool fails_alike(const struct plan_with *sources, size_t setting_count, const char *variable,
                        const struct error *failure)
{
    struct error err;
    struct plan *plan = plan_with(sources, setting_count, variable, &(struct options){0}, &err);
    if (plan)
        plan_destroy(plan);
    return !plan && strcmp(err.cause, failure->cause) == 0;
}

/* Adds one source at a time until the failure returns, and names that source. */
static void blame_source(const struct plan_with *sources, struct error *err)
{
    const size_t count = sources->settings->entries.count;
    const char *variable = variable_events(sources->options);
    if ((!count && !variable) || fails_alike(sources, 0, NULL, err))
        return;
    for (size_t i = 0; i < count; i++) {
        if (fails_alike(sources, i + 1, NULL, err)) {
            settings_blame(sources->settings, sources->settings->entries.items[i].line, err);
            return;
        }
    }
    const struct error inner = *err;
    if (variable && fails_alike(sources, count, variable, err))
        error_set(err, inner.remedy, "in " EVENTS_VARIABLE ": %s", inner.cause);
}

/* A batch run has read no settings, so it lacks what the user has defined there. */
static void suggest_settings(const struct plan_with *sources, struct error *err)
{
    struct error ignored;
    struct settings settings = {0};
    struct plan_with with_them = *sources;
    with_them.settings = &settings;
    struct plan *plan =
        settings_load(&settings, NULL, &ignored) && settings.entries.count
            ? plan_with(&with_them, settings.entries.count, variable_events(sources->options),
                        sources->options, &ignored)
            : NULL;
    if (plan)
        error_remedy(err, "batch runs read your settings only with --config %s", settings.path);
    plan_destroy(plan);
    settings_free(&settings);
}

/* Only plain words are judged: the list was cut at commas and put in lower case, which an event's
 * terms and modifiers do not survive. */
static bool check_columns(const struct plan *plan, const char *list, struct error *err)
{
    char *copy = xstrdup(strchr(list, '/') ? "" : list + (*list == '-'));
    char *rest = copy;
    bool good = true;
    for (const char *name = NULL; good && (name = strsep(&rest, ","));)
        good = !*name || strchr(name, ':') || column_name_is_fixed(name) ||
               strcmp(name, CHANGE_COLUMN_NAME) == 0 || plan_check_name(plan, name, "column", err);
    free(copy);
    if (!good && text_starts_with(err->remedy, "perftop --list"))
        error_remedy(err, "a column is an event, a metric, or a name that W saves");
    return good;
}

static bool check_preferences(const struct settings *settings, const struct plan *plan,
                              struct error *err)
{
    vec_each (entry, &settings->entries)
        if ((entry->key == SETTING_COLUMNS || entry->key == SETTING_THREAD_SORT ||
             entry->key == SETTING_SYMBOL_SORT) &&
            !check_columns(plan, entry->value, err))
            return settings_blame(settings, entry->line, err);
    return true;
}

struct plan *plan_from_sources(const struct plan_with *sources, struct error *err)
{
    struct plan *plan = plan_with(sources, sources->settings->entries.count,
                                  variable_events(sources->options), sources->options, err);
    if (plan && check_preferences(sources->settings, plan, err))
        return plan;
    if (!plan)
        blame_source(sources, err);
    if (!plan && !sources->settings->path)
        suggest_settings(sources, err);
    plan_destroy(plan);
    return NULL;
}
