#include "report/columns.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text/text.h"
#include "base/vec.h"
#include "model/classify/known_metric.h"

enum {
    LESSER_PRIORITY = 3, /* added for a count that says little, or that a metric says better */
    RATE_WIDTH = 7,
    MODULE_MAX_WIDTH = 24,
    KEPT_FOR_NAMES = 4, /* the last places, for the columns that follow the families */
};

static void add_column(struct columns *columns, const struct column_source *source,
                       struct column column, const char *heading, const char *suffix)
{
    if (columns->count + (source->family == FAMILY_SINGLE ? 0 : KEPT_FOR_NAMES) >= COLUMNS_MAX)
        return;
    /* A heading is ASCII, so that its bytes are its width. */
    text_copy(column.heading, sizeof(column.heading) - strlen(suffix), heading);
    for (char *at = column.heading; *at; at++)
        *at = (char)(*at >= ' ' && *at <= '~' ? toupper(*at) : '?');
    memcpy(column.heading + strlen(column.heading), suffix, strlen(suffix) + 1);
    const unsigned length = (unsigned)strlen(column.heading);
    column.width = column.width > source->width ? column.width : source->width;
    column.width = column.width > length ? column.width : length;
    column.help = column.help ? column.help : source->help;
    column.style = source->style;
    column.stretches = source->text && source->width > 1;
    column.priority += source->priority;
    column.source = source;
    columns->items[columns->count++] = column;
}

static const char *short_name(const struct snapshot_event *event)
{
    static const char *const names[][2] = {
        {"context-switches", "switches"},   {"cpu-migrations", "moves"},
        {"page-faults", "faults"},          {"instructions", "instr"},
        {"cache-references", "cache-refs"}, {"branch-misses", "br-misses"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(event->name, names[i][0]) == 0)
            return names[i][1];
    return event->name;
}

/* Whether the rows have counts of an event. Some events are counted only for the whole machine,
 * and when all CPUs are measured, threads have counts of only some events. */
static bool rows_have(const struct snapshot *snapshot, enum table_kind kind, size_t index)
{
    const struct snapshot_event *event = &snapshot->events[index];
    if (isnan(event->figures[SPAN_TOTAL].count) && isnan(event->figures[SPAN_INTERVAL].count))
        return false;
    const ptrdiff_t clock = snapshot_find_clock(snapshot);
    const size_t rows = kind == TABLE_CPUS ? snapshot->cpu_count : snapshot->thread_count;
    bool any_ran = false;
    for (size_t i = 0; i < rows; i++) {
        const double *counts = kind == TABLE_CPUS ? snapshot->cpus[i].counts[SPAN_TOTAL]
                                                  : snapshot->threads[i].counts[SPAN_TOTAL];
        const bool ran = clock < 0 || counts[clock] > 0;
        if (ran && !isnan(counts[index]))
            return true;
        any_ran |= ran;
    }
    return !any_ran;
}

static bool has_metric_column(const struct snapshot *snapshot, enum table_kind kind, size_t index)
{
    const struct snapshot_metric *metric = &snapshot->metrics[index];
    if (!metric->measurable || known_metric_of(metric) == METRIC_CPU_PERCENT)
        return false;
    for (size_t event = 0; event < snapshot->event_count; event++)
        if (snapshot_metric_uses(snapshot, index, event) && !rows_have(snapshot, kind, event))
            return false;
    return true;
}

static bool is_lesser(const struct snapshot *snapshot, size_t index)
{
    const struct snapshot_event *event = &snapshot->events[index];
    for (size_t metric = 0; metric < snapshot->metric_count; metric++)
        if (snapshot->metrics[metric].measurable && event->hardware &&
            snapshot_metric_uses(snapshot, metric, index))
            return true;
    return event->known == KNOWN_MIGRATIONS;
}

static void add_event_columns(struct columns *columns, const struct column_source *source,
                              const struct snapshot *snapshot, enum table_kind kind, enum span span)
{
    for (size_t i = 0; i < snapshot->event_count; i++) {
        const struct snapshot_event *event = &snapshot->events[i];
        struct column column = {.name = event->name, .index = i};
        if (source->family == FAMILY_SAMPLED_EVENTS) {
            if (event->sampled && event != snapshot->leading)
                add_column(columns, source, column, short_name(event), "");
        } else if (!event->hidden && (!event->removed || (snapshot->ended && span == SPAN_TOTAL)) &&
                   (ptrdiff_t)i != snapshot_find_clock(snapshot) && rows_have(snapshot, kind, i)) {
            column.priority = is_lesser(snapshot, i) ? LESSER_PRIORITY : 0;
            add_column(columns, source, column, short_name(event), span == SPAN_TOTAL ? "" : "/s");
        }
    }
}

static void add_metric_column(struct columns *columns, const struct column_source *source,
                              const struct function_metric *metric, size_t index, enum span span)
{
    const struct column column = {.name = metric->name,
                                  .help = metric->help,
                                  .width = metric->unit == METRIC_PER_SECOND ? RATE_WIDTH : 0,
                                  .index = index};
    /* A rate has the label of its event, whose own column is a count only over the whole run. */
    const bool beside_count = metric->unit == METRIC_PER_SECOND && span == SPAN_TOTAL;
    add_column(columns, source, column, metric->label, beside_count ? "/s" : "");
}

static void add_family(struct columns *columns, const struct column_source *source,
                       const struct snapshot *snapshot, enum table_kind kind, enum span span)
{
    switch (source->family) {
    case FAMILY_SINGLE:
        add_column(columns, source, (struct column){.name = source->name, .index = source->index},
                   source->heading, "");
        break;
    case FAMILY_EVENTS:
    case FAMILY_SAMPLED_EVENTS:
        add_event_columns(columns, source, snapshot, kind, span);
        break;
    case FAMILY_METRICS:
        for (size_t i = 0; i < snapshot->metric_count; i++) {
            const struct snapshot_metric *metric = &snapshot->metrics[i];
            const struct function_metric words = {metric->name, metric->label, metric->help,
                                                  metric->unit};
            if (has_metric_column(snapshot, kind, i))
                add_metric_column(columns, source, &words, i, span);
        }
        break;
    case FAMILY_FUNCTION_METRICS:
        for (size_t i = 0; i < snapshot->function_metric_count; i++)
            add_metric_column(columns, source, &snapshot->function_metrics[i], i, span);
        break;
    }
}

void columns_of(struct columns *columns, const struct snapshot *snapshot, enum table_kind kind,
                enum span span)
{
    size_t count = 0;
    const struct column_source *sources = column_sources(&count);
    columns->count = 0;
    for (const struct column_source *source = sources; source < sources + count; source++)
        if (source->tables & 1U << kind && (!source->applies || source->applies(snapshot, span)))
            add_family(columns, source, snapshot, kind, span);
}

static size_t total_width(const struct columns *columns)
{
    size_t width = 0;
    for (size_t i = 0; i < columns->count; i++)
        width += columns->items[i].width + (i > 0);
    return width;
}

static bool drop_least(struct columns *columns)
{
    struct column *least = columns->items;
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].priority >= least->priority)
            least = &columns->items[i];
    if (!least->priority)
        return false;
    columns->count--;
    memmove(least, least + 1, (size_t)(columns->items + columns->count - least) * sizeof(*least));
    return true;
}

void columns_fit(struct columns *columns, size_t width)
{
    while (total_width(columns) > width && drop_least(columns))
        continue;
    struct column *first = NULL;
    for (struct column *column = columns->items; column < columns->items + columns->count;
         column++) {
        if (column->stretches && first && total_width(columns) < width) {
            const size_t wanted = column->width + (width - total_width(columns)) / 4;
            column->width = (unsigned)(wanted < MODULE_MAX_WIDTH ? wanted : MODULE_MAX_WIDTH);
        } else if (column->stretches && !first) {
            first = column;
        }
    }
    if (first) {
        const size_t others = total_width(columns) - first->width;
        first->width = (unsigned)(width > others ? width - others : 1);
    }
}

const struct column *columns_find(const struct columns *columns, const char *name)
{
    for (size_t i = 0; i < columns->count; i++)
        if (strcmp(columns->items[i].name, name) == 0)
            return &columns->items[i];
    return NULL;
}

const char *columns_default_sort(enum table_kind kind)
{
    return kind == TABLE_CPUS ? "core" : kind < TABLE_CPUS ? "cpu" : "self";
}

bool column_name_is_fixed(const char *name)
{
    size_t count = 0;
    const struct column_source *sources = column_sources(&count);
    for (size_t i = 0; i < count; i++)
        if (sources[i].name && strcmp(sources[i].name, name) == 0)
            return true;
    return false;
}

double column_value(const struct column *column, const struct row *row)
{
    return column->source->value ? column->source->value(row, column->index) : NAN;
}

const char *column_text(const struct column *column, const struct row *row, struct figure *figure)
{
    if (column->source->text)
        return column->source->text(row, figure);
    *figure = column->source->format(row, column->index, column_value(column, row));
    return figure->text;
}
