#include "report/formats.h"

#include <stdio.h>
#include <string.h>

#include "base/os/clock.h"
#include "base/text/text.h"
#include "model/query/function_names.h"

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

const char *report_type(const struct report *report)
{
    return report->diff ? "diff" : report->span == SPAN_TOTAL ? "summary" : "interval";
}

const char *report_tag(const struct report *report)
{
    return report->options->tag ? report->options->tag : report->snapshot->tag;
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

struct query report_symbols_query(const struct report *report)
{
    struct query query = report_query(report->span, SOURCE_CPU);
    query.inlined = report->options->inlined;
    return query;
}

struct query report_export_query(const struct snapshot *snapshot)
{
    return report_query(SPAN_TOTAL, snapshot->off_cpu ? SOURCE_WAITS : SOURCE_CPU);
}

bool report_exports_estimates(const struct snapshot *snapshot)
{
    return snapshot->off_cpu && snapshot_estimates_waits(snapshot);
}

void report_add_frame(struct buffer *line, const char *name)
{
    buffer_add_text(line, line->size ? ";" : "");
    const size_t start = line->size;
    text_add_printable(line, *name ? name : "[unknown]");
    for (char *at = line->bytes + start; *at; at++)
        *at = (char)(*at == ';' ? ':' : *at);
}

void report_add_frames(struct buffer *line, const struct snapshot *snapshot, uint32_t stack)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const size_t depth = stack_frames(snapshot, stack, frames);
    for (size_t i = 0; i < depth; i++)
        report_add_frame(line, function_label(snapshot, frames[i]));
    if (!depth)
        report_add_frame(line, "");
}
