/* The output formats. Each adds bytes to a buffer, as a pure function of its arguments.
 *
 *   report_begin, report_interval for each tick, report_summary;  or report_diff alone. */
#pragma once

#include "report/formats.h"

struct report_format {
    const char *name;
    const char *help;
    const char *extension; /* for a file's name, without the dot */
    bool binary;           /* not for a terminal */
    bool appendable;       /* two reports in one file still make a valid file */
    bool needs_samples;    /* it holds nothing but stacks */
    bool needs_timeline;   /* see model_keep_timeline */
    /* Each is NULL where the format has no such part. */
    void (*begin)(struct buffer *out, const struct report_options *options);
    void (*span)(const struct report *report);
    void (*whole_run)(const struct report *report);
    void (*diff)(const struct report *report);
    /* Adds lines that the user should read beside the summary. */
    void (*caveats)(struct buffer *out, const struct snapshot *summary);
};

/* Text is the first. */
const struct report_format *report_formats(size_t *count);
const struct report_format *report_format_find(const char *name); /* or NULL */

/* Whether report_interval ever adds anything. */
static inline bool report_has_intervals(const struct report_format *format)
{
    return format->span != NULL;
}

void report_begin(const struct report_format *format, struct buffer *out,
                  const struct report_options *options);
void report_interval(const struct report_format *format, struct buffer *out,
                     const struct snapshot *snapshot, const struct report_options *options);
/* The totals so far; any snapshot will do. */
void report_summary(const struct report_format *format, struct buffer *out,
                    const struct snapshot *snapshot, const struct report_options *options);
/* Only for a format with a `diff`. It adds its own header. */
void report_diff(const struct report_format *format, struct buffer *out, const struct diff *diff,
                 const struct report_options *options);
