#include "model/gate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/formula.h"
#include "base/text.h"

static const char old_prefix[] = "old.";
static const char new_prefix[] = "new.";

struct gate {
    char *text;
    struct formula *formula;
    char *spellings[FORMULA_MAX_NAMES]; /* another for each name, or NULL */
};

/* A name's value, or why it has none that a gate may rest on. */
struct lookup {
    double value;
    const char *flaw;
    const char *detail;
};

static bool has_side(const char *name)
{
    return text_starts_with(name, old_prefix) || text_starts_with(name, new_prefix);
}

static const char *without_side(const char *name)
{
    return name + (has_side(name) ? strlen(old_prefix) : 0);
}

struct gate *gate_parse(const char *formula, bool over_diff, struct error *err)
{
    struct formula *parsed = formula_parse(formula, err);
    if (!parsed)
        return NULL;
    for (size_t i = 0; i < formula_name_count(parsed); i++) {
        const char *name = formula_name(parsed, i);
        if (has_side(name) == over_diff)
            continue;
        if (over_diff) {
            error_set(err, "", "--fail-if does not say which run '%s' is from", name);
            error_remedy(err, "write old.%s or new.%s", name, name);
        } else {
            error_set(err, "use it with --diff, or drop the prefix",
                      "--fail-if uses '%s', but nothing is being compared", name);
        }
        formula_free(parsed);
        return NULL;
    }
    struct gate *gate = xcalloc(1, sizeof(*gate));
    *gate = (struct gate){.text = xstrdup(formula), .formula = parsed};
    return gate;
}

void gate_respell(struct gate *gate, char *(*respell)(const char *name))
{
    for (size_t i = 0; i < formula_name_count(gate->formula); i++)
        gate->spellings[i] = respell(without_side(formula_name(gate->formula, i)));
}

void gate_free(struct gate *gate)
{
    if (!gate)
        return;
    for (size_t i = 0; i < COUNT_OF(gate->spellings); i++)
        free(gate->spellings[i]);
    formula_free(gate->formula);
    free(gate->text);
    free(gate);
}

static struct lookup judge(double value, bool partial, bool low_coverage, const char *reason)
{
    const char *flaw = isnan(value)   ? "was not measured"
                       : partial      ? "is partial"
                       : low_coverage ? "has too little coverage to trust"
                                      : NULL;
    return (struct lookup){value, flaw, reason};
}

static struct lookup look_up(const struct snapshot *summary, const char *name, const char *spelling)
{
    if (!(summary->seconds[SPAN_TOTAL] > 0))
        return judge(NAN, false, false, "measuring never started");
    if (strcmp(name, "elapsed_s") == 0)
        return judge(summary->seconds[SPAN_TOTAL], false, false, "");
    const ptrdiff_t metric_index = snapshot_find_metric(summary, name);
    if (metric_index >= 0) {
        const struct snapshot_metric *metric = &summary->metrics[metric_index];
        return judge(metric->value[SPAN_TOTAL], metric->partial[SPAN_TOTAL],
                     metric->low_coverage[SPAN_TOTAL], metric->reason);
    }
    ptrdiff_t index = snapshot_find_event(summary, name);
    for (size_t i = 0; index < 0 && i < summary->event_count; i++)
        if (strcasecmp(summary->events[i].name, name) == 0)
            index = (ptrdiff_t)i;
    if (index < 0 && spelling)
        index = snapshot_find_event(summary, spelling);
    if (index < 0)
        return judge(NAN, false, false, "the run has no such event or metric");
    const struct snapshot_event *event = &summary->events[index];
    const struct event_figures *figures = &event->figures[SPAN_TOTAL];
    return judge(figures->count, figures->status == STATUS_PARTIAL || event->removed,
                 figures->low_coverage, snapshot_event_flaw(summary, event, SPAN_TOTAL));
}

static bool check(const struct gate *gate, const struct snapshot *before,
                  const struct snapshot *after, struct buffer *why)
{
    double values[FORMULA_MAX_NAMES];
    struct buffer facts = {0};
    bool flawed = false;
    for (size_t i = 0; i < formula_name_count(gate->formula); i++) {
        const char *name = formula_name(gate->formula, i);
        const bool old = before && text_starts_with(name, old_prefix);
        const struct lookup found =
            look_up(old ? before : after, without_side(name), gate->spellings[i]);
        values[i] = found.value;
        flawed |= found.flaw != NULL;
        buffer_printf(&facts, "%s%s ", i ? ", " : ": ", name);
        if (!found.flaw)
            buffer_printf(&facts, "is %.*g", found.value == rint(found.value) ? 17 : 6,
                          found.value);
        else if (*found.detail)
            buffer_printf(&facts, "%s (%s)", found.flaw, found.detail);
        else
            buffer_add_text(&facts, found.flaw);
    }
    const double result = flawed ? NAN : formula_evaluate(gate->formula, values);
    if (result != 0) {
        buffer_add_text(why, "--fail-if '");
        text_add_printable(why, gate->text);
        buffer_add_text(why, isnan(result) ? "' has no value" : "' is true");
        if (!flawed && isnan(result) && formula_divides_by_zero(gate->formula, values))
            buffer_add_text(why, ", since it divides by zero");
        text_add_printable(why, buffer_text(&facts));
    }
    buffer_free(&facts);
    return result == 0;
}

bool gate_passes(const struct gate *gate, const struct snapshot *summary, struct buffer *why)
{
    return check(gate, NULL, summary, why);
}

bool gate_passes_diff(const struct gate *gate, const struct diff *diff, struct buffer *why)
{
    return check(gate, diff->before, diff->after, why);
}
