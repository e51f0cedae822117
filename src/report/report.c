#include "report/report.h"

#include <strings.h>

#include "report/profiles/firefox.h"
#include "report/profiles/folded.h"
#include "report/profiles/pprof.h"
#include "report/profiles/svg.h"
#include "report/records/csv.h"
#include "report/records/json.h"
#include "report/text/text_diff.h"
#include "report/text/text_report.h"

static const struct report_format formats[] = {
    {"text", "tables for people", "txt", .appendable = true, .span = text_write_span,
     .diff = text_write_diff},
    {"json", "JSON Lines: an object for each interval, then one for the summary", "json",
     .appendable = true, .span = json_write, .diff = json_write},
    {"csv", "one row for each figure, under a fixed header", "csv", .appendable = true,
     .begin = csv_write_header, .span = csv_write, .diff = csv_write},
    {"folded", "one line for each stack, for flame graph tools", "folded", .appendable = true,
     .needs_samples = true, .whole_run = folded_write},
    {"pprof", "a compressed profile for pprof, Parca and Pyroscope", "pb.gz", .binary = true,
     .needs_samples = true, .whole_run = pprof_write},
    {"svg", "a flame graph for a browser, with zoom and search", "svg", .needs_samples = true,
     .whole_run = svg_write, .diff = svg_write_diff},
    {"firefox", "a compressed timeline for the Firefox Profiler", "json.gz", .binary = true,
     .needs_samples = true, .needs_timeline = true, .whole_run = firefox_write,
     .caveats = firefox_caveats},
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
        format->span(&(struct report){out, snapshot, SPAN_INTERVAL, options, NULL});
}

void report_summary(const struct report_format *format, struct buffer *out,
                    const struct snapshot *snapshot, const struct report_options *options)
{
    (format->span ? format->span
                  : format->whole_run)(&(struct report){out, snapshot, SPAN_TOTAL, options, NULL});
}

void report_diff(const struct report_format *format, struct buffer *out, const struct diff *diff,
                 const struct report_options *options)
{
    report_begin(format, out, options);
    format->diff(&(struct report){out, diff->after, SPAN_TOTAL, options, diff});
}
