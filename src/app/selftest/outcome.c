#include "app/selftest/outcome.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text/text.h"
#include "report/format_units.h"

/* NAN is wrong. */
static struct check_outcome judge(double measured, double least, double most)
{
    struct check_outcome outcome = {
        .verdict = measured >= least && measured <= most ? CHECK_RIGHT : CHECK_WRONG,
    };
    text_copy(outcome.measured, sizeof(outcome.measured), format_exact(measured).text);
    return outcome;
}

struct check_outcome outcome_of_count(double measured, double least, double most)
{
    struct check_outcome outcome = judge(measured, least, most);
    snprintf(outcome.expected, sizeof(outcome.expected), "%.28s%s%.28s", format_exact(least).text,
             most > least ? " to " : "", most > least ? format_exact(most).text : "");
    return outcome;
}

struct check_outcome outcome_of_estimate(double measured, double truth, double tolerance)
{
    struct check_outcome outcome =
        judge(measured, truth * (1 - tolerance), truth * (1 + tolerance));
    snprintf(outcome.expected, sizeof(outcome.expected), "%s +/- %.1f%%", format_exact(truth).text,
             100 * tolerance);
    return outcome;
}

struct check_outcome outcome_of_figure(double measured, double least, double most, int decimals,
                                       const char *unit)
{
    struct check_outcome outcome = judge(measured, least, most);
    snprintf(outcome.expected, sizeof(outcome.expected), "%.*f to %.*f%s", decimals, least,
             decimals, most, unit);
    snprintf(outcome.measured, sizeof(outcome.measured), "%.*f%s", decimals, measured, unit);
    return outcome;
}

struct check_outcome outcome_unavailable(const char *reason, ...)
{
    struct check_outcome outcome = {.verdict = CHECK_UNAVAILABLE};
    va_list args;
    va_start(args, reason);
    vsnprintf(outcome.note, sizeof(outcome.note), reason, args);
    va_end(args);
    return outcome;
}

struct check_outcome outcome_of_error(const struct error *err)
{
    char *text = error_text(err);
    const struct check_outcome outcome = outcome_unavailable("%s", text);
    free(text);
    return outcome;
}
