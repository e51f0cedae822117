#include "ui/widgets/value_marks.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text/text.h"

/* Margins from these up, in percent of the figure, are marked. Samples are the rougher evidence. */
enum {
    ROUGH_METRIC_PERCENT = 5,
    ROUGH_FUNCTION_PERCENT = 20,
};

const char *event_mark(const struct snapshot_event *event, enum span span)
{
    static const double whole = 0.995;
    const struct event_figures *figures = &event->figures[span];
    if (figures->low_coverage)
        return "?";
    if (figures->status == STATUS_PARTIAL)
        return ">";
    return figures->coverage < whole || event->from_samples ? "~" : NULL;
}

bool metric_is_rough(const struct snapshot_metric *metric, enum span span)
{
    return margin_percent(metric->margin[span], metric->value[span]) >= ROUGH_METRIC_PERCENT;
}

const char *symbol_mark(const struct symbol_row *symbol, const struct column *column)
{
    const bool rough = column->source->family == FAMILY_FUNCTION_METRICS &&
                       margin_percent(symbol->metric_margins[column->index],
                                      symbol->metrics[column->index]) >= ROUGH_FUNCTION_PERCENT;
    return rough ? "~" : NULL;
}

void add_figure_with_margin(struct buffer *out, const char *label, double value, double margin,
                            enum metric_unit unit)
{
    buffer_printf(out, "%s %s", label, format_metric(value, unit).text);
    if (margin > 0)
        buffer_printf(out, " ±%s", format_margin(margin, unit).text);
}

const char *metric_mark(const struct snapshot_metric *metric, enum span span)
{
    if (metric->low_coverage[span])
        return "?";
    return metric->partial[span] || metric->from_samples || metric_is_rough(metric, span) ? "~"
                                                                                          : NULL;
}

const char *column_mark(const struct snapshot *snapshot, const struct column *column,
                        enum span span)
{
    if (column_name_is_fixed(column->name))
        return NULL;
    const ptrdiff_t metric = snapshot_find_metric(snapshot, column->name);
    if (metric >= 0)
        return snapshot->metrics[metric].low_coverage[span] ? "?" : NULL;
    const ptrdiff_t event = snapshot_find_event(snapshot, column->name);
    const char *mark = event < 0 ? NULL : event_mark(&snapshot->events[event], span);
    /* A row that has a count is not one of the missing threads. */
    return mark && *mark != '>' ? mark : NULL;
}

const char *user_only_suffix(const char *name, bool user_only)
{
    return user_only && !text_ends_with(name, ":u") ? ":u" : "";
}

double event_known_count(const struct snapshot_event *event, enum span span)
{
    const struct event_figures *figures = &event->figures[span];
    return figures->status == STATUS_PARTIAL && figures->count == 0 ? NAN : figures->count;
}

bool event_is_available(const struct snapshot_event *event)
{
    const enum measure_status status = event->figures[SPAN_TOTAL].status;
    return status != STATUS_NOT_SUPPORTED && status != STATUS_DENIED;
}

const char *event_absence(const struct snapshot_event *event, enum span span)
{
    switch (event->figures[span].status) {
    case STATUS_NOT_SUPPORTED:
        return "not supported";
    case STATUS_DENIED:
        return "denied";
    default:
        return event->removed ? "removed" : "not counted";
    }
}

struct figure event_rate_figure(const struct snapshot_event *event, double rate)
{
    struct figure figure = format_amount(rate, event->unit);
    const size_t length = strlen(figure.text);
    if (!isnan(rate))
        text_copy(figure.text + length, sizeof(figure.text) - length, "/s");
    return figure;
}

struct figure change_figure(double percent, bool significant)
{
    struct figure figure = format_change(percent);
    if (!significant && !isnan(percent))
        snprintf(figure.text, sizeof(figure.text), "(%+.0f%%)", percent);
    return figure;
}

struct figure elapsed_figure(double seconds)
{
    enum {
        MINUTE = 60,
        HOUR = 3600
    };
    const unsigned whole = (unsigned)fmin(fmax(round(seconds), 0), UINT32_MAX);
    struct figure figure;
    if (whole >= HOUR)
        snprintf(figure.text, sizeof(figure.text), "%u:%02u:%02u", whole / HOUR,
                 whole % HOUR / MINUTE, whole % MINUTE);
    else
        snprintf(figure.text, sizeof(figure.text), "%u:%02u", whole / MINUTE, whole % MINUTE);
    return figure;
}

enum role state_role(char state)
{
    switch (state) {
    case 'R':
        return ROLE_GOOD;
    case 'D':
        return ROLE_BAD;
    case 'T':
    case 't':
        return ROLE_WARNING;
    default:
        return ROLE_FAINT;
    }
}
