#include "events/names/perf/perf_listing.h"

#include <ctype.h>
#include <string.h>

#include "base/text/text.h"

#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
    NAME_INDENT = 2,
    DESCRIPTION_LIMIT = 1024,
};

struct listing_parser {
    const struct pmu_list *pmus;
    const char *name;        /* of the entry that is being read, or NULL */
    const char *undescribed; /* its PMU, if it is listed as "NAME OR PMU/NAME/", as sysfs's are */
    struct buffer description;
    struct perf_listing *out;
};

static bool is_made_of(const char *text, const char *letters)
{
    const size_t length = strspn(text, letters);
    return length && length < EVENT_NAME_SIZE && !text[length];
}

/* perf names a family of PMUs by its first member, or without the members' numbers. */
static const struct pmu *find_pmu(const struct pmu_list *pmus, const char *name)
{
    name = strcmp(name, "default_core") == 0 ? "cpu" : name;
    vec_each (pmu, &pmus->all)
        if (pmu_answers_to(pmu, name))
            return pmu;
    /* Some versions take the number off a core PMU too, as in armv8_pmuv3_0. */
    const struct pmu *core = pmus->core_count == 1 ? pmus->all.items : NULL;
    return core && text_starts_with(core->name, name) ? core : NULL;
}

/* Each of Intel's unc_mcN_* events belongs to one memory controller, which the listing hides. */
static void narrow_to_controller(const struct pmu_list *pmus, struct perf_listed_event *event)
{
    static const char prefix[] = "unc_mc";
    if (!text_starts_with(event->name, prefix) ||
        !isdigit((unsigned char)event->name[strlen(prefix)]))
        return;
    const char suffix[] = {'_', event->name[strlen(prefix)], '\0'};
    vec_each (pmu, &pmus->all)
        if (pmu_are_siblings(pmu, event->pmu) && text_ends_with(pmu->name, suffix)) {
            event->pmu = pmu;
            event->on_siblings = false;
        }
}

/* perf's period is only its advice for sampling. */
static char *without_period(char *terms)
{
    struct buffer kept = {0};
    for (const char *term = NULL; (term = strsep(&terms, ","));)
        if (!text_starts_with(term, "period="))
            buffer_printf(&kept, "%s%s", kept.size ? "," : "", term);
    return buffer_take(&kept);
}

static bool has_wide_value(const char *terms)
{
    for (const char *at = terms; (at = strchr(at, '=')); at++)
        if (strtoull(at + 1, NULL, 0) > UINT32_MAX)
            return true;
    return false;
}

/* Without its brackets, and without the PMU's name at its end. */
static char *take_description(struct buffer *description)
{
    const char *text = buffer_text(description);
    text += *text == '[';
    const char *unit = strstr(text, ". Unit: ");
    return xstrndup(text, unit ? (size_t)(unit - text) : strlen(text) - text_ends_with(text, "]"));
}

static void add_event(struct listing_parser *parser, const char *pmu_name, char *terms)
{
    const struct pmu *pmu = find_pmu(parser->pmus, pmu_name);
    if (!pmu || (parser->undescribed && pmu_has_event(pmu, parser->name)))
        return;
    struct perf_listed_event event = {.name = xstrdup(parser->name),
                                      .description = take_description(&parser->description),
                                      .terms = without_period(terms),
                                      .pmu = pmu,
                                      .on_siblings = true};
    parser->out->has_wide_values |= has_wide_value(event.terms);
    narrow_to_controller(parser->pmus, &event);
    vec_push(&parser->out->events, event);
}

/* False if the line is not PMU/TERMS/. */
static bool take_encoding(struct listing_parser *parser, char *line)
{
    char *terms = line + strspn(line, WORD_LETTERS);
    const size_t length = *terms == '/' ? strspn(terms + 1, WORD_LETTERS "=,") : 0;
    if (terms == line || !length || length >= EVENT_NAME_SIZE ||
        strcmp(terms + 1 + length, "/") != 0)
        return false;
    *terms++ = '\0';
    terms[length] = '\0';
    if (strchr(terms, '='))
        add_event(parser, line, terms);
    return true;
}

/* Starts an entry at any line that is not indented under another. */
static void take_name(struct listing_parser *parser, char *line, size_t indent)
{
    /* Older versions give no encoding for an event that has no description. */
    if (parser->name && parser->undescribed)
        add_event(parser, parser->undescribed, NULL);
    char *alias = strstr(line, " OR ");
    parser->undescribed = NULL;
    if (alias) {
        *alias = '\0';
        alias += strlen(" OR ");
        parser->undescribed = strsep(&alias, "/");
    }
    parser->name = indent == NAME_INDENT && is_made_of(line, WORD_LETTERS ".:=-") ? line : NULL;
    buffer_truncate(&parser->description, 0);
}

static void take_line(struct listing_parser *parser, char *line)
{
    const size_t indent = strspn(line, " ");
    line = text_trim(line);
    if (indent <= NAME_INDENT) {
        take_name(parser, line, indent);
    } else if (parser->name && take_encoding(parser, line)) {
        parser->name = NULL;
    } else if (parser->description.size < DESCRIPTION_LIMIT) {
        line[strnlen(line, DESCRIPTION_LIMIT)] = '\0';
        buffer_add_text(&parser->description, parser->description.size ? " " : "");
        text_add_printable(&parser->description, line);
    }
}

void perf_listing_parse(char *text, const struct pmu_list *pmus, struct perf_listing *out)
{
    struct listing_parser parser = {.pmus = pmus, .out = out};
    while (text && out->events.count < PERF_LISTING_MAX_EVENTS)
        take_line(&parser, strsep(&text, "\n"));
    buffer_free(&parser.description);
}
