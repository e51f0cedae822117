#include "report/records/prometheus.h"

#include <math.h>
#include <string.h>

#include "base/os/clock.h"
#include "base/text/text.h"
#include "base/vec.h"
#include "model/query/flat_profile.h"
#include "report/formats.h"

/* Series with the same labels are summed, since a repeated series would void the whole scrape. */
struct series {
    char *labels;
    double value;
};

struct family {
    VEC(struct series) all;
};

static void add_label(struct buffer *labels, const char *key, const char *value)
{
    struct buffer fitted = {0};
    fit_symbol(&fitted, value, PROMETHEUS_MAX_LABEL, true);
    buffer_printf(labels, "%s%s=\"", labels->size ? "," : "", key);
    for (const char *at = buffer_text(&fitted); *at; at++) {
        buffer_add_text(labels, *at == '"' || *at == '\\' ? "\\" : "");
        buffer_add(labels, at, 1);
    }
    buffer_add_text(labels, "\"");
    buffer_free(&fitted);
}

/* Takes the labels. What was not measured has no series. */
static void family_take(struct family *family, struct buffer *labels, double value)
{
    if (isfinite(value))
        vec_push(&family->all, (struct series){buffer_take(labels), value});
    buffer_free(labels);
}

static void family_add(struct family *family, const char *key, const char *label, double value)
{
    struct buffer labels = {0};
    if (key)
        add_label(&labels, key, label);
    family_take(family, &labels, value);
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct series *)left)->labels, ((const struct series *)right)->labels);
}

static int compare_values(const void *left, const void *right)
{
    const double a = ((const struct series *)left)->value;
    const double b = ((const struct series *)right)->value;
    return a != b ? COMPARE(b, a) : compare_labels(left, right);
}

static void merge_series(struct family *family)
{
    vec_sort(&family->all, compare_labels);
    size_t kept = 0;
    vec_each (series, &family->all) {
        if (kept && compare_labels(&family->all.items[kept - 1], series) == 0) {
            family->all.items[kept - 1].value += series->value;
            free(series->labels);
        } else {
            family->all.items[kept++] = *series;
        }
    }
    family->all.count = kept;
}

static void add_event_amounts(struct family *family, const struct snapshot *snapshot,
                              const char *unit, double scale)
{
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct snapshot_event *event = &snapshot->events[i];
        const bool special = event->unit.kind == UNIT_NS || event->unit.kind == UNIT_JOULES;
        if (!event->hidden && !event->removed &&
            (unit ? strcmp(event->unit.name, unit) == 0 : !special))
            family_add(family, "event", event->name, event->lifetime_count * scale);
    }
}

static void gather_counts(struct family *family, const struct snapshot *snapshot)
{
    add_event_amounts(family, snapshot, NULL, 1);
}

static void gather_clocks(struct family *family, const struct snapshot *snapshot)
{
    add_event_amounts(family, snapshot, "ns", 1.0 / NS_PER_S);
}

static void gather_energy(struct family *family, const struct snapshot *snapshot)
{
    add_event_amounts(family, snapshot, "Joules", 1);
}

static void gather_cpu_time(struct family *family, const struct snapshot *snapshot)
{
    const ptrdiff_t clock = snapshot_find_clock(snapshot);
    if (clock >= 0)
        family_add(family, NULL, NULL, snapshot->events[clock].lifetime_count / NS_PER_S);
}

static void gather_coverage(struct family *family, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->event_count; i++)
        if (snapshot_lists_event(&snapshot->events[i], SPAN_INTERVAL))
            family_add(family, "event", snapshot->events[i].name,
                       snapshot->events[i].figures[SPAN_INTERVAL].coverage);
}

static void gather_status(struct family *family, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct snapshot_event *event = &snapshot->events[i];
        if (!snapshot_lists_event(event, SPAN_INTERVAL))
            continue;
        struct buffer labels = {0};
        add_label(&labels, "event", event->name);
        add_label(&labels, "status", status_name(event->figures[SPAN_INTERVAL].status));
        add_label(&labels, "user_only", event->user_only ? "true" : "false");
        family_take(family, &labels, 1);
    }
}

static void gather_metrics(struct family *family, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->metric_count; i++)
        family_add(family, "metric", snapshot->metrics[i].name,
                   snapshot->metrics[i].value[SPAN_INTERVAL]);
}

static double cpu_ratio(const struct snapshot *snapshot, const double *counts)
{
    const ptrdiff_t clock = snapshot_find_clock(snapshot);
    return clock < 0
               ? NAN
               : snapshot_rate(&snapshot->events[clock], counts[clock], SPAN_INTERVAL) / NS_PER_S;
}

static void gather_threads(struct family *family, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->thread_count; i++) {
        const double ratio = cpu_ratio(snapshot, snapshot->threads[i].counts[SPAN_INTERVAL]);
        if (ratio > 0)
            family_add(family, "thread", snapshot->threads[i].name, ratio);
    }
}

static void gather_cpus(struct family *family, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->cpu_count; i++) {
        struct buffer labels = {0};
        buffer_printf(&labels, "cpu=\"%u\"", snapshot->cpus[i].cpu);
        family_take(family, &labels, cpu_ratio(snapshot, snapshot->cpus[i].counts[SPAN_INTERVAL]));
    }
}

static void gather_functions(struct family *family, const struct snapshot *snapshot)
{
    struct symbol_table table =
        flat_profile_by_function(snapshot, &(struct query){.window = WINDOW_RECENT});
    for (size_t i = 0; i < table.count && i < PROMETHEUS_MAX_SYMBOLS && table.rows[i].self > 0;
         i++) {
        struct buffer labels = {0};
        add_label(&labels, "function", table.rows[i].function->name);
        add_label(&labels, "module", table.rows[i].module->name);
        family_take(family, &labels, table.rows[i].self_percent / 100);
    }
    symbol_table_free(&table);
}

static void gather_samples(struct family *family, const struct snapshot *snapshot)
{
    family_add(family, "outcome", "kept", (double)snapshot->lifetime_sampling.samples);
    family_add(family, "outcome", "lost", (double)snapshot->lifetime_sampling.lost);
    family_add(family, "outcome", "dropped", (double)snapshot->lifetime_sampling.dropped);
}

static void gather_throttles(struct family *family, const struct snapshot *snapshot)
{
    family_add(family, NULL, NULL, (double)snapshot->lifetime_sampling.throttled);
}

static void gather_thread_counts(struct family *family, const struct snapshot *snapshot)
{
    const double covered = snapshot->threads_covered[SPAN_INTERVAL];
    family_add(family, "covered", "true", covered);
    family_add(family, "covered", "false",
               fmax(snapshot->threads_total[SPAN_INTERVAL] - covered, 0));
}

static void gather_memory(struct family *family, const struct snapshot *snapshot)
{
    if (snapshot->resident_bytes)
        family_add(family, NULL, NULL, (double)snapshot->resident_bytes);
}

static void gather_time(struct family *family, const struct snapshot *snapshot)
{
    family_add(family, NULL, NULL, (double)snapshot->unix_ns / NS_PER_S);
}

/* A name that ends in _total is a counter, and any other a gauge. */
static const struct family_kind {
    const char *name;
    const char *help;
    void (*gather)(struct family *family, const struct snapshot *snapshot);
    size_t limit; /* keeps the largest; 0 where the labels are bounded already */
} kinds[] = {
    {"cpu_seconds_total", "CPU time of the target.", gather_cpu_time, 0},
    {"events_total", "Counts of events, scaled for multiplexing.", gather_counts, 0},
    {"event_seconds_total", "Time counted by clock events.", gather_clocks, 0},
    {"event_joules_total", "Energy counted by events.", gather_energy, 0},
    {"event_coverage_ratio", "The share of the last interval that an event had a counter for.",
     gather_coverage, 0},
    {"event_status", "1, labelled with an event's status in the last interval.", gather_status, 0},
    {"metric", "Metrics over the last interval, in the units that their names give.",
     gather_metrics, 0},
    {"thread_cpu_ratio", "CPUs used in the last interval by the busiest thread names.",
     gather_threads, PROMETHEUS_MAX_THREADS},
    {"cpu_busy_ratio", "The share of the last interval that a CPU ran the target for.", gather_cpus,
     0},
    {"function_self_ratio", "The hottest functions' shares of the recent samples.",
     gather_functions, 0},
    {"samples_total", "Samples, by what became of them.", gather_samples, 0},
    {"throttles_total", "Times that the kernel throttled sampling.", gather_throttles, 0},
    {"threads", "Threads, by whether the totals include them.", gather_thread_counts, 0},
    {"resident_bytes", "Resident memory of the target.", gather_memory, 0},
    {"last_interval_timestamp_seconds", "When the last interval ended.", gather_time, 0},
};

static void write_family(struct buffer *out, const struct family_kind *kind, struct family *family)
{
    merge_series(family);
    if (kind->limit)
        vec_sort(&family->all, compare_values);
    if (family->all.count)
        buffer_printf(out, "# HELP perftop_%s %s\n# TYPE perftop_%s %s\n", kind->name, kind->help,
                      kind->name, text_ends_with(kind->name, "_total") ? "counter" : "gauge");
    for (size_t i = 0; i < family->all.count; i++) {
        char *labels = family->all.items[i].labels;
        if (!kind->limit || i < kind->limit) {
            buffer_printf(out, "perftop_%s%s%s%s ", kind->name, *labels ? "{" : "", labels,
                          *labels ? "}" : "");
            report_add_count(out, family->all.items[i].value);
            buffer_add_text(out, "\n");
        }
        free(labels);
    }
    vec_free(&family->all);
}

void prometheus_write(struct buffer *out, const struct snapshot *snapshot, const char *tag)
{
    static const struct family_kind info = {"target_info", "1, labelled with what is measured.",
                                            NULL, 0};
    struct family family = {0};
    struct buffer labels = {0};
    add_label(&labels, "command", snapshot->command);
    add_label(&labels, "tag", tag ? tag : snapshot->tag);
    family_take(&family, &labels, 1);
    write_family(out, &info, &family);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        kinds[i].gather(&family, snapshot);
        write_family(out, &kinds[i], &family);
    }
}
