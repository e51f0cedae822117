#include "report/report.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/os/clock.h"
#include "report/formats.h"

static const struct report_format formats[] = {
    {"text", "tables for people", "txt", .appendable = true, .span = text_write_span,
     .diff = text_write_diff},
    {"json", "JSON Lines: an object for each interval, then one for the summary", "json",
     .appendable = true, .span = json_write_span, .diff = json_write_diff},
    {"csv", "one row for each figure, under a fixed header", "csv", .appendable = true,
     .begin = csv_write_header, .span = csv_write_span, .diff = csv_write_diff},
    {"folded", "one line for each stack, for flame graph tools", "folded", .appendable = true,
     .needs_samples = true, .whole_run = folded_write},
    {"pprof", "a compressed profile for pprof, Parca and Pyroscope", "pb.gz", .binary = true,
     .needs_samples = true, .whole_run = pprof_write},
    {"svg", "a flame graph for a browser, with zoom and search", "svg", .needs_samples = true,
     .whole_run = svg_write},
};

const struct report_format *report_formats(size_t *count)
{
    *count = COUNT_OF(formats);
    return formats;
}

const struct report_format *report_format_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}

void report_begin(const struct report_format *format, struct buffer *out,
                  const struct report_options *options)
{
    if (format->begin)
        format->begin(out, options);
}

void report_interval(const struct report_format *format, struct buffer *out,
                     const struct snapshot *snapshot, const struct report_options *options)
{
    if (format->span)
        format->span(out, snapshot, SPAN_INTERVAL, options);
}

void report_summary(const struct report_format *format, struct buffer *out,
                    const struct snapshot *snapshot, const struct report_options *options)
{
    if (format->span)
        format->span(out, snapshot, SPAN_TOTAL, options);
    else
        format->whole_run(out, snapshot, options);
}

void report_diff(const struct report_format *format, struct buffer *out, const struct diff *diff,
                 const struct report_options *options)
{
    report_begin(format, out, options);
    format->diff(out, diff, options);
}

void report_add_count(struct buffer *out, double count)
{
    if (!(count >= 0 && count < 0x1p64 && count == rint(count))) {
        if (isfinite(count))
            buffer_printf(out, "%.15g", count);
        return;
    }
    /* Counts are most of a report on many threads, and printf would take most of its time. */
    char digits[20];
    size_t at = sizeof(digits);
    for (uint64_t rest = (uint64_t)count; rest || at == sizeof(digits); rest /= 10)
        digits[--at] = (char)('0' + rest % 10);
    buffer_add(out, digits + at, sizeof(digits) - at);
}

void report_add_real(struct buffer *out, double value)
{
    if (!isfinite(value))
        return;
    const size_t start = out->size;
    if (value >= 0 && value < 1e15 && value == rint(value))
        report_add_count(out, value);
    else
        buffer_printf(out, "%.10g", value);
    if (!strpbrk(out->bytes + start, ".e"))
        buffer_add_text(out, ".0");
}

struct figure report_time(uint64_t unix_ns)
{
    const time_t seconds = (time_t)(unix_ns / NS_PER_S);
    struct tm utc;
    struct figure figure = {0};
    const size_t used =
        strftime(figure.text, sizeof(figure.text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
    snprintf(figure.text + used, sizeof(figure.text) - used, ".%03uZ",
             (unsigned)(unix_ns % NS_PER_S / NS_PER_MS));
    return figure;
}

const char *report_tag(const struct snapshot *snapshot, const struct report_options *options)
{
    return options->tag ? options->tag : snapshot->tag;
}

size_t report_top(size_t count, const struct report_options *options)
{
    return options->top && options->top < count ? options->top : count;
}

struct query report_query(enum span span, enum source source)
{
    return (struct query){.window = span == SPAN_TOTAL ? WINDOW_TOTAL : WINDOW_INTERVAL,
                          .source = source};
}

struct query report_export_query(const struct snapshot *snapshot)
{
    return report_query(SPAN_TOTAL, snapshot->off_cpu ? SOURCE_WAITS : SOURCE_CPU);
}

bool report_exports_estimates(const struct snapshot *snapshot)
{
    return snapshot->off_cpu && snapshot->waits_estimated;
}

bool report_lists_sampled(const struct snapshot_event *event, enum span span)
{
    return event->sampled && snapshot_lists_event(event, span);
}
