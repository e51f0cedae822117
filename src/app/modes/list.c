#include "app/modes/list.h"

#include <fnmatch.h>
#include <string.h>

#include "events/capability_probe.h"
#include "events/catalog.h"
#include "events/names/tracepoint.h"
#include "kernel/probe.h"

enum {
    NAME_WIDTH = 34,
    /* Closing a tracepoint waits tens of milliseconds, so past these one answers for the rest. */
    TRACEPOINTS_TRIED = 8,
    /* A server has thousands of these, each on dozens of units, so only this many are tried. */
    PERF_UNCORE_TRIED = 64,
};

struct list_writer {
    const char *pattern;
    const struct machine *machine;
    struct capabilities capabilities;
    bool usable; /* else `refusal` says why nothing opens */
    struct error refusal;
    const char *heading; /* of the section that is being written */
    size_t tracepoints;
    size_t perf_uncore;
    struct buffer availability;
    struct buffer *out;
};

static const char *const headings[] = {
    [CATALOG_SOFTWARE] = "Software events",
    [CATALOG_HARDWARE] = "Hardware events, named alike on every CPU",
    [CATALOG_CACHE] = "Cache events",
    [CATALOG_PMU] = "Events in sysfs",
    [CATALOG_UNCORE] = "Events of a whole package, for -a",
    [CATALOG_PERF] = "This CPU's own events, from perf",
    [CATALOG_PERF_UNCORE] = "Events of a whole package, from perf, for -a",
    [CATALOG_LIBPFM] = "This CPU's own events, from libpfm4; add a unit mask as EVENT:MASK",
    [CATALOG_TRACEPOINT] = "Tracepoints",
    [CATALOG_METRIC_SET] = "Metric sets, for -M",
};

static bool matches(const char *pattern, const struct catalog_entry *entry)
{
    if (!pattern || strcasecmp(pattern, catalog_kind_name(entry->kind)) == 0 ||
        (entry->kind == CATALOG_METRIC_SET && strncasecmp(pattern, "metric", 6) == 0))
        return true;
    if (strpbrk(pattern, "*?["))
        return fnmatch(pattern, entry->name, FNM_CASEFOLD) == 0;
    return strcasestr(entry->name, pattern) || strcasestr(entry->description, pattern) ||
           strcasestr(entry->detail, pattern);
}

static void start_section(struct list_writer *writer, enum catalog_kind kind)
{
    if (writer->heading == headings[kind])
        return;
    buffer_printf(writer->out, "%s%s:\n", writer->heading ? "\n" : "", headings[kind]);
    writer->heading = headings[kind];
}

static void try_event(struct list_writer *writer, const struct catalog_entry *entry)
{
    if (entry->kind == CATALOG_TRACEPOINT && writer->tracepoints++ >= TRACEPOINTS_TRIED)
        return;
    struct error err = writer->refusal;
    struct resolved_event *event =
        writer->usable ? catalog_try(&writer->capabilities, entry->name, &err) : NULL;
    if (writer->usable && !event && *entry->detail) { /* it has no default unit mask */
        char *name =
            xasprintf("%s:%.*s", entry->name, (int)strcspn(entry->detail, " "), entry->detail);
        event = catalog_try(&writer->capabilities, name, &err);
        free(name);
    }
    buffer_truncate(&writer->availability, 0);
    if (event && resolved_event_is_available(event))
        buffer_add_text(&writer->availability,
                        event->event.user_only ? "opens, user mode only" : "opens");
    else
        buffer_printf(&writer->availability, "unavailable: %s",
                      event ? event->event.reason : err.cause);
    resolved_event_free(event);
}

/* Each line of `detail` is a name, two spaces and a description. */
static void add_detail(struct buffer *out, const char *detail, const char *before)
{
    for (const char *gap = NULL; (gap = strstr(detail, "  "));) {
        const int length = (int)strcspn(gap, "\n");
        const int name_length = (int)(gap - detail);
        const int padding = NAME_WIDTH - 4 - (int)strlen(before) - name_length;
        buffer_printf(out, "      %s%.*s%*s%.*s\n", before, name_length, detail,
                      padding > 0 ? padding : 0, "", length, gap);
        detail = gap + length + (gap[length] == '\n');
    }
}

static void add_entries(struct list_writer *writer, struct catalog *catalog, bool are_events)
{
    size_t count = 0;
    const struct catalog_entry *entries = catalog_entries(catalog, &count);
    for (const struct catalog_entry *entry = entries; entry < entries + count; entry++) {
        if (!matches(writer->pattern, entry))
            continue;
        start_section(writer, entry->kind);
        buffer_printf(writer->out, "  %-*s", NAME_WIDTH + 1, entry->name);
        if (*entry->description)
            buffer_printf(writer->out, " %s", entry->description);
        if (are_events &&
            (entry->kind != CATALOG_PERF_UNCORE || writer->perf_uncore++ < PERF_UNCORE_TRIED)) {
            try_event(writer, entry);
            buffer_printf(writer->out, " [%s]", buffer_text(&writer->availability));
        }
        buffer_add_text(writer->out, "\n");
        add_detail(writer->out, entry->detail, are_events ? ":" : "");
    }
    catalog_destroy(catalog);
}

static void add_footnotes(const struct list_writer *writer)
{
    struct error why;
    if (!writer->pattern && tracepoint_access(writer->machine, &why))
        buffer_printf(writer->out, "\nNo tracepoints are listed: %s; %s\n", why.cause, why.remedy);
    if (!writer->usable)
        buffer_printf(writer->out, "\nNo event opens: %s; %s\n", writer->refusal.cause,
                      writer->refusal.remedy);
}

static bool refuse_pattern(const struct machine *machine, const char *pattern, struct error *err)
{
    struct error why;
    const bool for_tracepoints =
        strchr(pattern, ':') || strncasecmp(pattern, "trace", strlen("trace")) == 0;
    if (for_tracepoints && tracepoint_access(machine, &why))
        return error_set(err, why.remedy, "nothing matches '%.120s', and %s", pattern, why.cause);
    catalog_refuse_name(machine, "event", &(struct did_you_mean){.typed = pattern}, err);
    const struct error guess = *err;
    return error_set(err, guess.remedy, "no event or metric matches '%.120s'", pattern);
}

bool list_events(const struct machine *machine, const struct kernel *kernel,
                 const struct plan_request *own, const char *pattern, struct buffer *out,
                 struct error *err)
{
    struct prober *prober = probe_create(kernel, machine);
    struct list_writer writer = {.pattern = pattern, .machine = machine, .out = out};
    writer.usable =
        capabilities_probe(&writer.capabilities, machine, prober, false, &writer.refusal);
    add_entries(&writer, catalog_events(machine), true);
    add_entries(&writer, catalog_metric_sets(machine, own), false);
    if (writer.heading)
        add_footnotes(&writer);
    buffer_free(&writer.availability);
    probe_destroy(prober);
    return writer.heading || refuse_pattern(machine, pattern, err);
}

static void add_names(struct catalog *catalog, struct buffer *out)
{
    size_t count = 0;
    const struct catalog_entry *entries = catalog_entries(catalog, &count);
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s\n", entries[i].name);
    catalog_destroy(catalog);
}

void list_event_names(const struct machine *machine, struct buffer *out)
{
    add_names(catalog_events(machine), out);
}

void list_metric_set_names(const struct machine *machine, struct buffer *out)
{
    add_names(catalog_metric_sets(machine, NULL), out);
}
