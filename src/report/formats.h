/* The writers behind the table of formats, and what they share. Private to the reports. */
#pragma once

#include "model/query/stacks.h"
#include "report/format_units.h"
#include "report/report.h"

void text_write_span(struct buffer *out, const struct snapshot *snapshot, enum span span,
                     const struct report_options *options);
void text_write_diff(struct buffer *out, const struct diff *diff,
                     const struct report_options *options);
void json_write_span(struct buffer *out, const struct snapshot *snapshot, enum span span,
                     const struct report_options *options);
void json_write_diff(struct buffer *out, const struct diff *diff,
                     const struct report_options *options);
void csv_write_header(struct buffer *out, const struct report_options *options);
void csv_write_span(struct buffer *out, const struct snapshot *snapshot, enum span span,
                    const struct report_options *options);
void csv_write_diff(struct buffer *out, const struct diff *diff,
                    const struct report_options *options);
void folded_write(struct buffer *out, const struct snapshot *snapshot,
                  const struct report_options *options);
void pprof_write(struct buffer *out, const struct snapshot *snapshot,
                 const struct report_options *options);
void svg_write(struct buffer *out, const struct snapshot *snapshot,
               const struct report_options *options);

/* These add a number for a program to read, or nothing if it is not finite. A count is written
 * whole unless it has a fraction; a real always has a point or an exponent. */
void report_add_count(struct buffer *out, double count);
void report_add_real(struct buffer *out, double value);

/* "2027-01-05T10:00:01.000Z" */
struct figure report_time(uint64_t unix_ns);
const char *report_tag(const struct snapshot *snapshot, const struct report_options *options);
/* How many of `count` rows to write. */
size_t report_top(size_t count, const struct report_options *options);
/* Samples of a span, undecayed. */
struct query report_query(enum span span, enum source source);
/* What the exports cover: the whole run's waits if those were measured, else its samples. */
struct query report_export_query(const struct snapshot *snapshot);
bool report_exports_estimates(const struct snapshot *snapshot);
/* The event that functions have a count of, and that is listed. */
bool report_lists_sampled(const struct snapshot_event *event, enum span span);
