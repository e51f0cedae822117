#include "events/names/perf/perf_table.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/subprocess.h"
#include "base/text/text.h"

enum {
    TIMEOUT_S = 10,
    OUTPUT_LIMIT = 32 << 20,
};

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
    }
    vec_free(&table->contents.events);
    free(table->contents.program);
    pthread_mutex_destroy(&table->lock);
    free(table);
}

/* A perftop with file capabilities does not trust its environment. */
static const char *variable(const char *name, const char *otherwise)
{
    const char *value = secure_getenv(name);
    return value ? value : otherwise;
}

/* Relative folders are left out: nobody asked to run a program from the working directory. */
static char *find_program(const char *root, const char *folders)
{
    char *copy = xstrdup(folders);
    char *rest = copy;
    char *found = NULL;
    for (const char *folder = NULL; !found && (folder = strsep(&rest, ":"));) {
        char *path = xasprintf("%s%s/perf", root, folder);
        struct stat status;
        if (*folder == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            access(path, X_OK) == 0)
            found = path;
        else
            free(path);
    }
    free(copy);
    return found;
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
    const char *folders = variable("PATH", "/usr/bin:/bin");
    contents->program = find_program(table->root, folders);
    const struct pmu *first = table->pmus->all.items;
    if (!contents->program || !first || first->kind == PMU_OTHER) /* no PMU has vendor's names */
        return;
    char *path = xasprintf("PATH=%s", folders);
    char *libraries = xasprintf("LD_LIBRARY_PATH=%s", variable("LD_LIBRARY_PATH", ""));
    const struct subprocess perf = {
        .path = contents->program,
        .arguments = (const char *[]){"perf", "list", "--details", "--deprecated", "pmu", NULL},
        /* In a narrow terminal, perf would break an encoding over two lines. */
        .environment =
            (const char *[]){path, libraries, "COLUMNS=4000", "PERF_CONFIG=/dev/null", NULL},
        .timeout_ns = TIMEOUT_S * NS_PER_S,
        .output_limit = OUTPUT_LIMIT,
    };
    struct buffer listing = {0};
    contents->problem = subprocess_read(&perf, &listing);
    if (!contents->problem)
        perf_listing_parse(listing.bytes, table->pmus, contents);
    vec_sort(&contents->events, compare_events);
    buffer_free(&listing);
    free(libraries);
    free(path);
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

static const char *find_terms(const struct perf_listing *contents, const struct pmu *pmu,
                              const char *name)
{
    const struct perf_listed_event *first = contents->events.items;
    const struct perf_listed_event *event =
        first ? bsearch(name, first, contents->events.count, sizeof(*first), compare_name) : NULL;
    if (!event)
        return NULL;
    while (event > first && compare_name(name, event - 1) == 0)
        event--;
    for (; event < first + contents->events.count && compare_name(name, event) == 0; event++)
        if (event->pmu == pmu || (event->on_siblings && pmu_are_siblings(event->pmu, pmu)))
            return event->terms;
    return NULL;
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

char *perf_table_terms(struct perf_table *table, const struct pmu *pmu, const char *name)
{
    const struct perf_listing *contents = perf_table_read(table);
    const char *terms = find_terms(contents, pmu, name);
    if (terms)
        return xstrdup(terms);
    char *copy = xstrdup(name);
    char *rest = copy;
    struct buffer dotted = {0};
    struct buffer modifiers = {0};
    buffer_add_text(&dotted, strsep(&rest, ":"));
    for (const char *segment = NULL; (segment = strsep(&rest, ":"));)
        if (!add_modifier(&modifiers, segment))
            buffer_printf(&dotted, ".%s", segment);
    terms = find_terms(contents, pmu, buffer_text(&dotted));
    char *all = terms ? xasprintf("%s%s", terms, buffer_text(&modifiers)) : NULL;
    buffer_free(&modifiers);
    buffer_free(&dotted);
    free(copy);
    return all;
}
