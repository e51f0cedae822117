/* Figures and names for people, the same on the screen and in the text report. Figures are ASCII,
 * with a point as the decimal mark, and NAN is "-". */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "model/query/stacks.h"

enum {
    SHORT_NAME_WIDTH = 32 /* for a function that shares a cell with others */
};

/* Returned by value, so that `format_count(n).text` can be an argument. */
struct figure {
    char text[32];
};

struct figure format_count(double count);   /* "0", "0.25", "999", "12.3k", "4.56G": 5 wide */
struct figure format_exact(double count);   /* "1,234,567" */
struct figure format_id(double id);         /* "1234567", and empty for NAN */
struct figure format_time(double ns);       /* "870ns", "1.23ms", "12.3s", "2m05s": 6 wide */
struct figure format_bytes(double bytes);   /* "512B", "12.3M", in powers of 1024 */
struct figure format_percent(double value); /* "75.0%", "1234%" */
struct figure format_change(double value);  /* "+12.3%", "-4.0%" */
struct figure format_metric(double value, enum metric_unit unit); /* "0.52", "3.1%", "12.3k/s" */
/* Margins are rounded up, so that they never read as 0. A metric's is in its own unit: "0.03", or
 * "1.2 pt" for a percentage, which "1.2%" would leave in doubt. A count's is a share of it. */
struct figure format_margin(double margin, enum metric_unit unit);
struct figure format_relative_margin(double percent);
/* An amount of an event's unit: a time for "ns", else a count. */
struct figure format_amount(double amount, struct unit unit);

/* "ok", "partial", "not_supported"...: the spelling in JSON and CSV. */
const char *status_name(enum measure_status status);

/* The columns that text takes on a UTF-8 terminal once it is printable, whatever the locale. */
size_t text_width(const char *text);

/* These add printable text of at most `width` columns, and return how many it took. A cut is
 * marked with an ellipsis, or with ".." if `ascii` is set. */
size_t fit_text(struct buffer *out, const char *text, size_t width, bool ascii);
/* For a function: simplifies it, folds template arguments, the deepest first, then parameters,
 * then drops the outer scopes, so that the method's own name stays. */
size_t fit_symbol(struct buffer *out, const char *name, size_t width, bool ascii);

/* Adds where a wait was, innermost first, as "fsync < save < main". */
void format_wait_site(struct buffer *out, const struct snapshot *snapshot, uint32_t stack,
                      bool ascii);
/* Adds what is known of "on table_lock, woken by flusher". */
void format_wait_link(struct buffer *out, const struct stack_row *row);
