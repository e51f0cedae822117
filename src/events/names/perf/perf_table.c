#include "events/names/perf/perf_table.h"

#include <pthread.h>
#include <string.h>

#include "base/text/text.h"
#include "events/names/perf/perf_program.h"

struct perf_table {
    const char *root;
    const struct pmu_list *pmus;
    pthread_mutex_t lock;
    bool loaded;
    struct perf_listing contents;
};

struct perf_table *perf_table_create(const char *root, const struct pmu_list *pmus)
{
    struct perf_table *table = xcalloc(1, sizeof(*table));
    table->root = root;
    table->pmus = pmus;
    pthread_mutex_init(&table->lock, NULL);
    return table;
}

void perf_table_destroy(struct perf_table *table)
{
    vec_each (event, &table->contents.events) {
        free(event->name);
        free(event->description);
        free(event->terms);
        free(event->exact_terms);
    }
    vec_free(&table->contents.events);
    free(table->contents.program);
    pthread_mutex_destroy(&table->lock);
    free(table);
}

static int compare_events(const void *left, const void *right)
{
    const struct perf_listed_event *a = left;
    const struct perf_listed_event *b = right;
    const int by_name = strcasecmp(a->name, b->name);
    return by_name ? by_name : COMPARE(a->pmu, b->pmu);
}

static void load(struct perf_table *table)
{
    struct perf_listing *contents = &table->contents;
    contents->program = perf_program_find(table->root);
    const struct pmu *first = table->pmus->all.items;
    if (!contents->program || !first || first->kind == PMU_OTHER) /* no PMU has vendor's names */
        return;
    struct buffer listing = {0};
    contents->problem = perf_program_list(contents->program, &listing);
    if (!contents->problem)
        perf_listing_parse(listing.bytes, table->pmus, contents);
    vec_sort(&contents->events, compare_events);
    buffer_free(&listing);
}

const struct perf_listing *perf_table_read(struct perf_table *table)
{
    pthread_mutex_lock(&table->lock);
    if (!table->loaded)
        load(table);
    table->loaded = true;
    pthread_mutex_unlock(&table->lock);
    return &table->contents;
}

static int compare_name(const void *name, const void *event)
{
    return strcasecmp(name, ((const struct perf_listed_event *)event)->name);
}

static struct perf_listed_event *find_event(const struct perf_listing *contents,
                                            const struct pmu *pmu, const char *name)
{
    struct perf_listed_event *first = contents->events.items;
    struct perf_listed_event *event =
        first ? bsearch(name, first, contents->events.count, sizeof(*first), compare_name) : NULL;
    if (!event)
        return NULL;
    while (event > first && compare_name(name, event - 1) == 0)
        event--;
    for (; event < first + contents->events.count && compare_name(name, event) == 0; event++)
        if (event->pmu == pmu || (event->on_siblings && pmu_are_siblings(event->pmu, pmu)))
            return event;
    return NULL;
}

/* Whether one of its terms has room for more than 32 bits. */
static bool may_be_wide(const struct perf_listed_event *event)
{
    bool wide = false;
    for (const char *term = event->terms; term && !wide; term = strchr(term, ',')) {
        term += *term == ',';
        char *trial = xasprintf("%.*s=0x100000000", (int)strcspn(term, "=,"), term);
        struct pmu_encoding encoding;
        struct error ignored;
        wide = pmu_encode(event->pmu, trial, &encoding, &ignored);
        free(trial);
    }
    return wide;
}

static const char *terms_of(struct perf_table *table, struct perf_listed_event *event, bool exact)
{
    if (*event->terms && (!exact || table->contents.has_wide_values || !may_be_wide(event)))
        return event->terms;
    pthread_mutex_lock(&table->lock);
    if (!event->exact_terms) {
        char *terms = perf_program_encode(table->contents.program, event->pmu->name, event->name);
        event->exact_terms = terms ? terms : xstrdup("");
    }
    pthread_mutex_unlock(&table->lock);
    return *event->exact_terms ? event->exact_terms : NULL;
}

/* Adds the term for one of libpfm4's modifiers, such as c=1. False if it is none. */
static bool add_modifier(struct buffer *terms, const char *modifier)
{
    static const char *const spellings[][2] = {
        {"c", "cmask"}, {"i", "inv"}, {"e", "edge"}, {"t", "any"}, {"ldlat", "ldlat"},
    };
    const size_t length = strcspn(modifier, "=");
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (length != strlen(spellings[i][0]) || !text_starts_with(modifier, spellings[i][0]))
            continue;
        buffer_printf(terms, ",%s%s", spellings[i][1], modifier + length);
        return true;
    }
    return false;
}

char *perf_table_terms(struct perf_table *table, const struct pmu *pmu, const char *name,
                       bool exact)
{
    const struct perf_listing *contents = perf_table_read(table);
    struct perf_listed_event *event = find_event(contents, pmu, name);
    char *copy = xstrdup(name);
    char *rest = copy;
    struct buffer dotted = {0};
    struct buffer modifiers = {0};
    buffer_add_text(&dotted, strsep(&rest, ":"));
    for (const char *segment = NULL; !event && (segment = strsep(&rest, ":"));)
        if (!add_modifier(&modifiers, segment))
            buffer_printf(&dotted, ".%s", segment);
    event = event ? event : find_event(contents, pmu, buffer_text(&dotted));
    const char *terms = event ? terms_of(table, event, exact) : NULL;
    char *all = terms ? xasprintf("%s%s", terms, buffer_text(&modifiers)) : NULL;
    buffer_free(&modifiers);
    buffer_free(&dotted);
    free(copy);
    return all;
}
