#include "report/format_units.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "base/text/text.h"
#include "model/diagnose/wait_site.h"
#include "model/query/function_names.h"

enum {
    MAX_FOLDED_DEPTH = 8
};

PRINTF_LIKE(2, 3) static struct figure figure_of(double value, const char *format, ...)
{
    struct figure figure = {"-"};
    va_list arguments;
    va_start(arguments, format);
    if (isfinite(value))
        vsnprintf(figure.text, sizeof(figure.text), format, arguments);
    va_end(arguments);
    return figure;
}

/* How many decimals leave three significant digits after rounding. */
static int decimals_for(double value)
{
    return fabs(value) < 9.995 ? 2 : fabs(value) < 99.95 ? 1 : 0;
}

/* Divides by `step` until three digits are left, and names the unit that this gives. */
static struct figure scaled(double value, double step, const char *const *units, size_t unit_count)
{
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && unit + 1 < unit_count; unit++)
        value /= step;
    if (fabs(value) >= 999.5)
        return figure_of(value, "%.0e%s", value, units[unit]);
    const bool whole = !unit && value == rint(value);
    return figure_of(value, "%.*f%s", whole ? 0 : decimals_for(value), value, units[unit]);
}

struct figure format_count(double count)
{
    static const char *const units[] = {"", "k", "M", "G", "T", "P", "E"};
    return scaled(count, 1000, units, COUNT_OF(units));
}

struct figure format_exact(double count)
{
    if (!(count >= 0 && count < 0x1p64))
        return format_count(count);
    const struct figure digits = figure_of(count, "%.0f", count);
    const size_t length = strlen(digits.text);
    struct figure figure = {0};
    for (size_t i = 0, at = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            figure.text[at++] = ',';
        figure.text[at++] = digits.text[i];
    }
    return figure;
}

struct figure format_id(double id)
{
    return isnan(id) ? (struct figure){""} : figure_of(id, "%.0f", id);
}

struct figure format_time(double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    const double seconds = rint(ns / 1e9);
    if (ns == 0)
        return figure_of(ns, "0");
    if (!(seconds >= 100))
        return scaled(ns < 999.5 ? rint(ns) : ns, 1000, units, COUNT_OF(units));
    if (seconds < 3600)
        return figure_of(ns, "%.0fm%02.0fs", floor(seconds / 60), fmod(seconds, 60));
    if (seconds < 100 * 3600)
        return figure_of(ns, "%.0fh%02.0fm", floor(seconds / 3600),
                         floor(fmod(seconds, 3600) / 60));
    return figure_of(ns, "%sd", format_count(seconds / (24 * 3600)).text);
}

struct figure format_bytes(double bytes)
{
    static const char *const units[] = {"B", "K", "M", "G", "T", "P", "E"};
    return scaled(bytes, 1024, units, COUNT_OF(units));
}

struct figure format_percent(double value)
{
    if (fabs(value) >= 99999.5)
        return figure_of(value, "%s%%", format_count(value).text);
    return figure_of(value, "%.*f%%", fabs(value) < 999.95, value);
}

struct figure format_change(double value)
{
    const double size = fabs(value);
    return figure_of(value, "%s%s",
                     size < 0.05 ? ""
                     : value < 0 ? "-"
                                 : "+",
                     format_percent(size).text);
}

struct figure format_metric(double value, enum metric_unit unit)
{
    if (unit == METRIC_PERCENT)
        return format_percent(value);
    if (unit == METRIC_PER_SECOND)
        return figure_of(value, "%s/s", format_count(value).text);
    if (value != 0 && fabs(value) < 0.095)
        return fabs(value) < 0.00095 ? figure_of(value, "%.0e", value)
                                     : figure_of(value, "%.3f", value);
    return fabs(value) < 999.5 ? figure_of(value, "%.*f", decimals_for(value), value)
                               : format_count(value);
}

struct figure format_margin(double margin, enum metric_unit unit)
{
    return unit == METRIC_PERCENT ? figure_of(margin, "%.1f pt", ceil(margin / 0.1) * 0.1)
                                  : format_metric(ceil(margin / 0.01) * 0.01, unit);
}

struct figure format_relative_margin(double percent)
{
    return format_percent(ceil(percent / 0.1) * 0.1);
}

struct figure format_amount(double amount, struct unit unit)
{
    return unit.kind == UNIT_NS ? format_time(amount) : format_count(amount);
}

const char *status_name(enum measure_status status)
{
    static const char *const names[] = {
        [STATUS_OK] = "ok",
        [STATUS_PARTIAL] = "partial",
        [STATUS_NOT_SUPPORTED] = "not_supported",
        [STATUS_DENIED] = "denied",
        [STATUS_NOT_COUNTED] = "not_counted",
    };
    return names[status < COUNT_OF(names) ? status : STATUS_NOT_SUPPORTED];
}

/* Walks printable text while it fits, adding it to `out` unless that is NULL. Widths come from
 * C.UTF-8, not the user's locale, so that a report is the same everywhere; ASCII never loads it. */
static size_t add_fitting(struct buffer *out, const char *text, size_t limit)
{
    locale_t utf8 = NULL;
    locale_t previous = NULL;
    size_t used = 0;
    while (*text) {
        uint32_t character = text_next(&text);
        character = text_is_printable(character) ? character : '?';
        const bool narrow = character < 0x80 || character == L'\u2026';
        if (!narrow && !utf8) {
            utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
            previous = uselocale(utf8);
        }
        const int width = narrow ? 1 : wcwidth((wchar_t)character);
        const size_t columns = width < 0 ? 1 : (size_t)width;
        if (used + columns > limit)
            break;
        used += columns;
        if (out)
            text_add_character(out, width < 0 ? '?' : character);
    }
    if (utf8) {
        uselocale(previous);
        freelocale(utf8);
    }
    return used;
}

size_t text_width(const char *text)
{
    size_t ascii = 0;
    while (text[ascii] && (unsigned char)text[ascii] < 0x80)
        ascii++;
    return ascii + add_fitting(NULL, text + ascii, SIZE_MAX);
}

static const char *ellipsis(bool ascii)
{
    return ascii ? ".." : "\u2026";
}

size_t fit_text(struct buffer *out, const char *text, size_t width, bool ascii)
{
    const size_t mark = ascii ? 2 : 1;
    if (width <= mark || text_width(text) <= width)
        return add_fitting(out, text, width);
    const size_t used = add_fitting(out, text, width - mark);
    buffer_add_text(out, ellipsis(ascii));
    return used + mark;
}

/* The length of "operator<<" or the like at this point, whose brackets do not nest; else 0. */
static size_t operator_length(const char *text)
{
    static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                        "<=",  ">=",  "->",  "()",  "<",  ">"};
    if (text_starts_with(text, "->"))
        return 2;
    if (!text_starts_with(text, "operator"))
        return 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (text_starts_with(text + strlen("operator"), signs[i]))
            return strlen("operator") + strlen(signs[i]);
    return 0;
}

/* Replaces what lies `depth` brackets deep with an ellipsis. */
static void fold(struct buffer *name, const char brackets[2], size_t depth, bool ascii)
{
    struct buffer folded = {0};
    size_t level = 0;
    for (const char *at = buffer_text(name); *at;) {
        const size_t length = operator_length(at);
        level -= !length && *at == brackets[1] && level;
        if (level < depth)
            buffer_add(&folded, at, length ? length : 1);
        if (!length && *at == brackets[0] && ++level == depth && at[1] != brackets[1])
            buffer_add_text(&folded, ellipsis(ascii));
        at += length ? length : 1;
    }
    if (level) /* they do not pair up, so this is no argument list */
        buffer_free(&folded);
    else {
        buffer_free(name);
        *name = folded;
    }
}

size_t fit_symbol(struct buffer *out, const char *name, size_t width, bool ascii)
{
    if (text_width(name) <= width)
        return add_fitting(out, name, width);
    struct buffer shorter = {0};
    buffer_add_text(&shorter, name);
    name_simplify(&shorter);
    for (size_t depth = MAX_FOLDED_DEPTH; depth && text_width(buffer_text(&shorter)) > width;
         depth--)
        fold(&shorter, "<>", depth, ascii);
    if (text_width(buffer_text(&shorter)) > width)
        fold(&shorter, "()", 1, ascii);

    const size_t mark = ascii ? 2 : 1;
    const char *rest = buffer_text(&shorter);
    size_t used = 0;
    if (text_width(rest) > width && width > 2 * mark) {
        /* The last part of a Rust name may be a closure's marker, which says nothing alone. */
        for (const char *scope = strstr(rest, "::"); scope && scope[2] != '{';
             scope = strstr(scope + 2, "::")) {
            rest = scope + 2;
            if (text_width(rest) + mark <= width)
                break;
        }
        if (rest != buffer_text(&shorter))
            used = add_fitting(out, ellipsis(ascii), mark);
    }
    used += fit_text(out, rest, width - used, ascii);
    buffer_free(&shorter);
    return used;
}

void format_wait_site(struct buffer *out, const struct snapshot *snapshot, uint32_t stack,
                      bool ascii)
{
    const struct wait_site site = wait_site_of(snapshot, stack);
    if (site.call)
        fit_symbol(out, site.call, SHORT_NAME_WIDTH, ascii);
    for (size_t i = 0; i < site.frame_count; i++) {
        buffer_add_text(out, i || site.call ? " < " : "");
        fit_symbol(out, function_label(snapshot, site.frames[i]), SHORT_NAME_WIDTH, ascii);
    }
    if (!wait_site_name(&site))
        buffer_add_text(out, "[no stack]");
}

void format_wait_link(struct buffer *out, const struct stack_row *row)
{
    if (row->object) {
        buffer_add_text(out, "on ");
        text_add_printable(out, row->object);
    }
    if (row->woken_by.tid) {
        buffer_add_text(out, row->object ? ", woken by " : "woken by ");
        text_add_printable(out, row->woken_by.name);
    }
}
