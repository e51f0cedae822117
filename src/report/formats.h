/* What the writers of all formats share: their input, the spelling of numbers and stacks, and the
 * choice of samples. */
#pragma once

#include "model/compare/diff.h"
#include "model/query/stacks.h"
#include "report/format_units.h"

enum {
    REPORT_DEFAULT_TOP = 20
};

struct report_options {
    size_t top;      /* rows of symbols, waits and data in text, JSON and CSV; 0 is all */
    bool inlined;    /* inlined functions bear their own cost */
    bool header;     /* false when appending to a file that has one */
    bool color;      /* text only */
    const char *tag; /* replaces the run's own, unless it is NULL */
};

/* What a format's writer is given. In a diff, the snapshot is the newer one. */
struct report {
    struct buffer *out;
    const struct snapshot *snapshot;
    enum span span;
    const struct report_options *options;
    const struct diff *diff; /* or NULL */
};

/* These add a number for a program to read, or nothing if it is not finite. A count is written
 * whole unless it has a fraction; a real always has a point or an exponent. */
void report_add_count(struct buffer *out, double count);
void report_add_real(struct buffer *out, double value);

/* These add to a folded stack, "outer;...;leaf". */
void report_add_frame(struct buffer *line, const char *name);
void report_add_frames(struct buffer *line, const struct snapshot *snapshot, uint32_t stack);

/* "2027-01-05T10:00:01.000Z" */
struct figure report_time(uint64_t unix_ns);
const char *report_type(const struct report *report); /* "interval", "summary" or "diff" */
const char *report_tag(const struct report *report);
/* How many of `count` rows to write. */
size_t report_top(size_t count, const struct report_options *options);
/* Selects the samples of a span, in which old ones weigh as much as new ones. */
struct query report_query(enum span span, enum source source);
/* The samples of a report's table of functions. */
struct query report_symbols_query(const struct report *report);
/* What the exports cover: the whole run's waits if those were measured, else its samples. */
struct query report_export_query(const struct snapshot *snapshot);
/* Whether those are waits whose times were estimated. */
bool report_exports_estimates(const struct snapshot *snapshot);
