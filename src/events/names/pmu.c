#include "events/names/pmu.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/os/file.h"
#include "base/text/did_you_mean.h"
#include "base/text/text.h"

#define UNCORE_PREFIX "uncore_"

enum {
    CONFIG_BITS = 64
};

static struct cpuset *read_cpus(const char *path, const char *file)
{
    char text[CPUSET_LIMIT];
    struct cpuset cpus;
    if (!file_read_start(text, sizeof(text), "%s/%s", path, file) || !cpuset_parse(&cpus, text))
        return NULL;
    return xmemdup(&cpus, sizeof(cpus));
}

static void load_pmu(struct pmu_list *list, const char *devices, const char *name)
{
    long long type = 0;
    if (!file_read_number(&type, "%s/%s/type", devices, name))
        return;
    struct pmu pmu = {.name = xstrdup(name),
                      .path = xasprintf("%s/%s", devices, name),
                      .type = (uint32_t)type,
                      .kind = PMU_CORE};
    pmu.cpus = read_cpus(pmu.path, "cpus");
    if (!pmu.cpus && strcmp(name, "cpu") != 0) {
        pmu.cpus = read_cpus(pmu.path, "cpumask");
        pmu.kind = pmu.cpus ? PMU_PACKAGE : PMU_OTHER;
    }
    list->core_count += pmu.kind == PMU_CORE;
    vec_push(&list->all, pmu);
}

static int compare_pmus(const void *left, const void *right)
{
    const struct pmu *a = left;
    const struct pmu *b = right;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    /* Intel's performance cores have the raw type. */
    const int by_size = COMPARE(a->type != PERF_TYPE_RAW, b->type != PERF_TYPE_RAW);
    return by_size ? by_size : strverscmp(a->name, b->name);
}

void pmu_list_load(struct pmu_list *list, const char *root)
{
    char *devices = xasprintf("%s/sys/bus/event_source/devices", root);
    struct dir_listing listing;
    dir_listing_read(&listing, "%s", devices);
    *list = (struct pmu_list){0};
    vec_each (name, &listing.names)
        load_pmu(list, devices, *name);
    dir_listing_free(&listing);
    free(devices);
    vec_sort(&list->all, compare_pmus);
    if (list->core_count == 1) {
        free(list->all.items[0].cpus);
        list->all.items[0].cpus = NULL;
    }
}

void pmu_list_free(struct pmu_list *list)
{
    vec_each (pmu, &list->all) {
        free(pmu->name);
        free(pmu->path);
        free(pmu->cpus);
    }
    vec_free(&list->all);
}

size_t pmu_family_length(const struct pmu *pmu)
{
    const char *last = strrchr(pmu->name, '_');
    const bool numbered = last && last[1] && !last[1 + strspn(last + 1, "0123456789")];
    return numbered && pmu->kind == PMU_PACKAGE ? (size_t)(last - pmu->name) : strlen(pmu->name);
}

bool pmu_are_siblings(const struct pmu *a, const struct pmu *b)
{
    const size_t length = pmu_family_length(a);
    return length == pmu_family_length(b) && strncmp(a->name, b->name, length) == 0;
}

bool pmu_answers_to(const struct pmu *pmu, const char *name)
{
    if (pmu->kind == PMU_CORE && strcasecmp(name, "cpu") == 0)
        return true;
    const bool shortened = text_starts_with(pmu->name, UNCORE_PREFIX) &&
                           strncasecmp(name, UNCORE_PREFIX, strlen(UNCORE_PREFIX)) != 0;
    const size_t skipped = shortened ? strlen(UNCORE_PREFIX) : 0;
    const size_t length = strlen(name);
    return (length + skipped == strlen(pmu->name) || length + skipped == pmu_family_length(pmu)) &&
           strncasecmp(name, pmu->name + skipped, length) == 0;
}

void pmu_read_events(const struct pmu *pmu, struct dir_listing *out)
{
    dir_listing_read(out, "%s/events", pmu->path);
    size_t kept = 0;
    vec_each (name, &out->names) {
        if (strchr(*name, '.')) /* NAME.scale, NAME.unit and the like */
            free(*name);
        else
            out->names.items[kept++] = *name;
    }
    out->names.count = kept;
}

/* Writes sysfs's own spelling of the name. */
static bool find_event(const struct pmu *pmu, const char *name, char out[EVENT_NAME_SIZE])
{
    struct dir_listing events;
    pmu_read_events(pmu, &events);
    const char *found = dir_listing_find(&events, name);
    text_copy(out, EVENT_NAME_SIZE, found ? found : "");
    dir_listing_free(&events);
    return out[0] != '\0';
}

bool pmu_has_event(const struct pmu *pmu, const char *name)
{
    char spelling[EVENT_NAME_SIZE];
    return find_event(pmu, name, spelling);
}

bool pmu_read_terms(const struct pmu *pmu, const char *event, char *out, size_t size)
{
    return file_read_start(out, size, "%s/events/%s", pmu->path, event);
}

long long pmu_capability(const struct pmu *pmu, const char *name)
{
    long long value = 0;
    file_read_number(&value, "%s/caps/%s", pmu->path, name);
    return value;
}

static __u64 *config_field(struct perf_event_attr *attr, const char *name)
{
    if (strcmp(name, "config") == 0)
        return &attr->config;
    if (strcmp(name, "config1") == 0)
        return &attr->config1;
    return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* Spreads the value over the bits of a format such as "config:0-7,32-35". */
static bool place_bits(struct perf_event_attr *attr, char *format, uint64_t value)
{
    __u64 *field = config_field(attr, strsep(&format, ":"));
    struct cpuset bits; /* the ranges are written like a list of CPUs */
    if (!field || !format || !cpuset_parse(&bits, format))
        return false;
    for (int bit = cpuset_next(&bits, -1); bit >= 0 && bit < CONFIG_BITS;
         bit = cpuset_next(&bits, bit), value >>= 1)
        *field = (*field & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
    return value == 0;
}

static bool refuse_term(const struct pmu *pmu, const char *term, struct error *err)
{
    struct did_you_mean nearest = {.typed = term};
    struct dir_listing listings[2];
    pmu_read_events(pmu, &listings[0]);
    dir_listing_read(&listings[1], "%s/format", pmu->path);
    for (size_t i = 0; i < COUNT_OF(listings); i++) {
        vec_each (name, &listings[i].names)
            did_you_mean_offer(&nearest, *name);
        dir_listing_free(&listings[i]);
    }
    error_set(err, NULL, "the PMU %s has no event or term '%s'", pmu->name, term);
    char *close = did_you_mean_text(&nearest);
    if (close)
        error_remedy(err, "did you mean %s?", close);
    else
        error_remedy(err, "perftop --list %s/ shows its events", pmu->name);
    free(close);
    return false;
}

static bool is_raw_code(const char *term)
{
    return term[0] == 'r' && term[1] && !term[1 + strspn(term + 1, "0123456789abcdefx")];
}

static bool apply_term(const struct pmu *pmu, char *term, struct pmu_encoding *out,
                       struct error *err)
{
    for (char *at = term; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const char *key = strsep(&term, "=");
    if (!*key || strcmp(key, "name") == 0 || (term && strcmp(term, "?") == 0))
        return true;
    if (term && (strcmp(key, "period") == 0 || strcmp(key, "freq") == 0))
        return syntax_rate(term, *key == 'f', &out->rate, err);
    uint64_t value = 1;
    if (term && !syntax_number(term, &value))
        return error_set(err, "write numbers as 60 or 0x3c", "'%s=%s' has a bad number", key, term);
    __u64 *field = config_field(&out->attr, key);
    char format[128];
    if (field) {
        *field = value;
    } else if (*key != '.' &&
               file_read_start(format, sizeof(format), "%s/format/%s", pmu->path, key)) {
        if (!place_bits(&out->attr, format, value))
            return error_set(err, "use a smaller number", "%#llx does not fit %s's term '%s'",
                             (unsigned long long)value, pmu->name, key);
    } else if (!term && is_raw_code(key)) {
        out->attr.config = strtoull(key + 1, NULL, 16);
    } else {
        return refuse_term(pmu, key, err);
    }
    return true;
}

static bool apply_event(const struct pmu *pmu, const char *event, struct pmu_encoding *out,
                        struct error *err)
{
    char text[EVENT_NAME_SIZE];
    if (file_read_start(text, sizeof(text), "%s/events/%s.scale", pmu->path, event)) {
        const double scale = strtod(text, NULL);
        out->scale = isfinite(scale) && scale > 0 ? scale : 1;
    }
    file_read_start(out->unit, sizeof(out->unit), "%s/events/%s.unit", pmu->path, event);
    pmu_read_terms(pmu, event, text, sizeof(text));
    char *rest = text;
    for (char *term = strsep(&rest, ","); term; term = strsep(&rest, ","))
        if (!apply_term(pmu, text_trim(term), out, err))
            return false;
    return true;
}

static struct pmu_encoding blank_encoding(const struct pmu *pmu)
{
    return (struct pmu_encoding){.attr = {.type = pmu->type}, .scale = 1};
}

static bool same_configs(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->config == b->config && a->config1 == b->config1 && a->config2 == b->config2;
}

bool pmu_encode(const struct pmu *pmu, const char *terms, struct pmu_encoding *out,
                struct error *err)
{
    *out = blank_encoding(pmu);
    char text[EVENT_NAME_SIZE];
    char event[EVENT_NAME_SIZE];
    struct perf_event_attr as_named = out->attr;
    text_copy(text, sizeof(text), terms);
    char *rest = text;
    for (char *term = strsep(&rest, ","); term; term = strsep(&rest, ",")) {
        const bool is_event = !strchr(term, '=') && find_event(pmu, term, event);
        if (!(is_event ? apply_event(pmu, event, out, err) : apply_term(pmu, term, out, err)))
            return false;
        if (is_event) {
            text_copy(out->event, sizeof(out->event), event);
            as_named = out->attr;
        }
    }
    if (!same_configs(&as_named, &out->attr))
        out->event[0] = '\0';
    return true;
}

void pmu_name_encoding(const struct pmu *pmu, struct pmu_encoding *encoding)
{
    struct dir_listing events;
    pmu_read_events(pmu, &events);
    vec_each (name, &events.names) {
        struct pmu_encoding known = blank_encoding(pmu);
        struct error ignored;
        if (!encoding->event[0] && apply_event(pmu, *name, &known, &ignored) && known.scale == 1 &&
            same_configs(&known.attr, &encoding->attr))
            text_copy(encoding->event, sizeof(encoding->event), *name);
    }
    dir_listing_free(&events);
}
