#include "events/catalog.h"

#include <string.h>

#include "base/buffer.h"
#include "base/os/optional_library.h"
#include "events/capability_probe.h"
#include "events/metrics/metric_registry.h"
#include "events/metrics/metric_table.h"
#include "events/names/libpfm.h"
#include "events/names/perf/perf_table.h"
#include "events/names/pmu.h"
#include "events/names/resolve.h"
#include "events/names/tracepoint.h"

#define PAPI_PREFIX "PAPI_"

struct catalog {
    VEC(struct catalog_entry) entries;
    VEC(char *) strings;
};

static const char *keep(struct catalog *catalog, const char *text)
{
    if (!*text)
        return "";
    char *copy = xstrdup(text);
    vec_push(&catalog->strings, copy);
    return copy;
}

const char *catalog_kind_name(enum catalog_kind kind)
{
    static const char *const names[] = {
        [CATALOG_SOFTWARE] = "software",     [CATALOG_HARDWARE] = "hardware",
        [CATALOG_CACHE] = "cache",           [CATALOG_PMU] = "pmu",
        [CATALOG_UNCORE] = "uncore",         [CATALOG_PERF] = "native",
        [CATALOG_PERF_UNCORE] = "uncore",    [CATALOG_LIBPFM] = "native",
        [CATALOG_TRACEPOINT] = "tracepoint", [CATALOG_METRIC_SET] = "metric set",
    };
    return names[kind];
}

static void add_entry(struct catalog *catalog, const char *name, enum catalog_kind kind,
                      const char *description, const char *detail)
{
    const struct catalog_entry entry = {keep(catalog, name), kind, keep(catalog, description),
                                        keep(catalog, detail)};
    vec_push(&catalog->entries, entry);
}

static void add_generic_events(struct catalog *catalog)
{
    struct generic_event event;
    struct buffer text = {0};
    for (size_t index = 0; generic_at(index, &event); index++) {
        buffer_truncate(&text, 0);
        buffer_add_text(&text, event.description);
        for (size_t i = 0; i < GENERIC_ALIASES && event.aliases[i]; i++)
            buffer_printf(&text, "%s%s", i ? ", " : " (also ", event.aliases[i]);
        buffer_add_text(&text, event.aliases[0] ? ")" : "");
        const enum catalog_kind kind = event.type == PERF_TYPE_SOFTWARE   ? CATALOG_SOFTWARE
                                       : event.type == PERF_TYPE_HARDWARE ? CATALOG_HARDWARE
                                                                          : CATALOG_CACHE;
        add_entry(catalog, event.name, kind, buffer_text(&text), "");
    }
    buffer_free(&text);
}

static void add_pmu_events(struct catalog *catalog, const struct pmu *pmu)
{
    struct dir_listing events;
    pmu_read_events(pmu, &events);
    vec_each (event, &events.names) {
        char terms[EVENT_NAME_SIZE];
        pmu_read_terms(pmu, *event, terms, sizeof(terms));
        char *name = xasprintf("%.*s/%s/", (int)pmu_family_length(pmu), pmu->name, *event);
        add_entry(catalog, name, pmu->kind == PMU_PACKAGE ? CATALOG_UNCORE : CATALOG_PMU, terms,
                  "");
        free(name);
    }
    dir_listing_free(&events);
}

static void add_sysfs_events(struct catalog *catalog, const struct pmu_list *pmus)
{
    const struct pmu *family = NULL;
    vec_each (pmu, &pmus->all) {
        if (family && pmu_are_siblings(family, pmu))
            continue;
        add_pmu_events(catalog, pmu);
        family = pmu;
    }
}

/* A name that two core types have is listed once. */
static void add_perf_events(struct catalog *catalog, const struct machine *machine,
                            enum catalog_kind kind)
{
    const char *last = "";
    vec_each (event, &perf_table_read(machine_perf_table(machine))->events) {
        if ((event->pmu->kind == PMU_CORE) == (kind == CATALOG_PERF) &&
            strcmp(event->name, last) != 0)
            add_entry(catalog, event->name, kind, event->description, "");
        last = event->name;
    }
}

static void add_libpfm_event(void *catalog, const struct libpfm_event *event)
{
    add_entry(catalog, event->name, CATALOG_LIBPFM, event->description, event->masks);
}

struct catalog *catalog_events(const struct machine *machine)
{
    struct catalog *catalog = xcalloc(1, sizeof(*catalog));
    add_generic_events(catalog);
    add_sysfs_events(catalog, machine_pmus(machine));
    add_perf_events(catalog, machine, CATALOG_PERF);
    add_perf_events(catalog, machine, CATALOG_PERF_UNCORE);
    libpfm_each(machine_libpfm(machine), add_libpfm_event, catalog);
    struct dir_listing tracepoints;
    tracepoint_match(machine, "*", &tracepoints);
    vec_each (name, &tracepoints.names)
        add_entry(catalog, *name, CATALOG_TRACEPOINT, "", "");
    dir_listing_free(&tracepoints);
    return catalog;
}

struct catalog *catalog_metric_sets(const struct machine *machine, const struct plan_request *own)
{
    struct catalog *catalog = xcalloc(1, sizeof(*catalog));
    struct metric_registry registry;
    struct error ignored; /* a wrong definition is refused when a plan is made */
    metric_registry_open(&registry, machine, own ? own : &(struct plan_request){0}, &ignored);
    struct buffer detail = {0};
    for (size_t set = 0; set < registry.sets.count; set++) {
        buffer_truncate(&detail, 0);
        vec_each (metric, &registry.metrics)
            if (metric->sets >> set & 1)
                buffer_printf(&detail, "%s  %s\n", metric->name, metric->help);
        add_entry(catalog, registry.sets.items[set], CATALOG_METRIC_SET,
                  metric_table_set(set) ? metric_table_set(set)->description : "From your settings",
                  buffer_text(&detail));
    }
    buffer_free(&detail);
    metric_registry_free(&registry);
    return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
    if (!catalog)
        return;
    vec_each (text, &catalog->strings)
        free(*text);
    vec_free(&catalog->strings);
    vec_free(&catalog->entries);
    free(catalog);
}

const struct catalog_entry *catalog_entries(const struct catalog *catalog, size_t *count)
{
    *count = catalog->entries.count;
    return catalog->entries.items;
}

struct resolved_event *catalog_try(const struct capabilities *caps, const char *name,
                                   struct error *err)
{
    struct resolved_event *resolved = NULL;
    if (event_resolve_for_trial(caps->machine, name, &resolved, err) == LOOKUP_UNKNOWN)
        catalog_refuse_name(caps->machine, "event", &(struct did_you_mean){.typed = name}, err);
    if (!resolved)
        return NULL;
    struct capabilities fitting = *caps;
    fitting.per_cpu |= resolved->event.reach == REACH_PACKAGE;
    capabilities_try(&fitting, resolved);
    return resolved;
}

bool catalog_event_opens(const struct machine *machine, const struct prober *prober,
                         const char *name, struct error *err)
{
    struct capabilities caps;
    struct resolved_event *resolved = capabilities_probe(&caps, machine, prober, false, err)
                                          ? catalog_try(&caps, name, err)
                                          : NULL;
    const bool opens = resolved && (resolved_event_is_available(resolved) ||
                                    resolved_event_explain(resolved, "count", err));
    resolved_event_free(resolved);
    return opens;
}

void catalog_look_up_ahead(const struct machine *machine, const char *list)
{
    struct event_list names = {0};
    struct error ignored; /* the plan will say the same */
    if (syntax_split_list(list + (*list == '+'), &names, &ignored))
        for (size_t i = 0; i < names.items.count && i < PLAN_MAX_EVENTS; i++)
            resolved_event_free(
                catalog_resolve(machine, names.items.items[i].name, "event", NULL, &ignored));
    event_list_free(&names);
}

char *catalog_portable_name(const char *name)
{
    char base[EVENT_NAME_SIZE];
    struct modifiers modifiers;
    struct generic_event generic;
    struct error ignored;
    if (!syntax_take_modifiers(name, base, &modifiers, &ignored) ||
        !generic_by_name(base, &generic))
        return NULL;
    struct resolved_event *resolved = resolved_event_create(generic.name);
    resolved->modifiers = modifiers;
    resolved_event_apply_modifiers(resolved);
    char *canonical = xstrdup(resolved->event.canonical);
    resolved_event_free(resolved);
    return canonical;
}

static void offer_event_names(const struct machine *machine, struct did_you_mean *nearest)
{
    struct catalog *catalog = catalog_events(machine);
    vec_each (entry, &catalog->entries)
        did_you_mean_offer(nearest, entry->name);
    catalog_destroy(catalog);
    struct generic_event event;
    for (size_t index = 0; generic_at(index, &event); index++)
        for (size_t i = 0; i < GENERIC_ALIASES && event.aliases[i]; i++)
            did_you_mean_offer(nearest, event.aliases[i]);
}

bool catalog_refuse_name(const struct machine *machine, const char *what,
                         struct did_you_mean *nearest, struct error *err)
{
    char base[EVENT_NAME_SIZE];
    struct modifiers modifiers;
    const char *typed = nearest->typed;
    if (syntax_take_modifiers(typed, base, &modifiers, err))
        nearest->typed = base;
    offer_event_names(machine, nearest);
    nearest->typed = typed;
    const struct perf_listing *perf = perf_table_read(machine_perf_table(machine));
    char *close = did_you_mean_text(nearest);
    struct error absent;
    error_set(err, "perftop --list shows the names", "unknown %s '%.120s'", what, typed);
    if (strcasecmp(typed, "duration_time") == 0) /* perf stat's name */
        error_remedy(err, "the time is in every report, and is elapsed_s in formulas");
    else if (strncasecmp(typed, PAPI_PREFIX, strlen(PAPI_PREFIX)) == 0)
        error_remedy(err, "PAPI presets work only where they have a generic equivalent: perftop "
                          "--list PAPI shows those; for others, name the CPU's own event");
    else if (perf->problem)
        error_remedy(
            err, "perf's names are missing, because `%s list` %s; perftop --list shows the others",
            perf->program, perf->problem);
    else if (close)
        error_remedy(err, "did you mean %s?", close);
    else if (!perf->program && !optional_library_check(LIBRARY_PFM, &absent))
        error_remedy(err, "%s", absent.cause);
    else if (!perf->program && machine_pmus(machine)->core_count)
        error_remedy(err,
                     "perftop --list shows the names; install perf to add all of the CPU's own");
    free(close);
    return false;
}

struct resolved_event *catalog_resolve(const struct machine *machine, const char *name,
                                       const char *what, const struct metric_registry *registry,
                                       struct error *err)
{
    struct resolved_event *resolved = NULL;
    if (event_resolve(machine, name, &resolved, err) != LOOKUP_UNKNOWN)
        return resolved;
    struct did_you_mean nearest = {.typed = name};
    if (registry) {
        did_you_mean_offer(&nearest, FORMULA_ELAPSED);
        vec_each (metric, &registry->metrics)
            did_you_mean_offer(&nearest, metric->name);
    }
    catalog_refuse_name(machine, what, &nearest, err);
    return NULL;
}
