#include "model/compare/fail_condition.h"

#include "base/text/formula.h"
#include "base/text/text.h"

static const char old_prefix[] = "old.";
static const char new_prefix[] = "new.";

struct fail_condition {
    char *text;
    struct formula *formula;
    char *spellings[FORMULA_MAX_NAMES]; /* another for each name, or NULL */
};

/* A name's value, or why it has none that a condition may rest on. */
struct condition_value {
    double value;
    const char *flaw;
    const char *detail;
    double margin;
    bool user_only;
    bool scaled; /* it rests on a count that was scaled for multiplexing */
};

static bool has_side(const char *name)
{
    return text_starts_with(name, old_prefix) || text_starts_with(name, new_prefix);
}

static const char *without_side(const char *name)
{
    return name + (has_side(name) ? strlen(old_prefix) : 0);
}

struct fail_condition *fail_condition_parse(const char *formula, bool over_diff, struct error *err)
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
    struct fail_condition *condition = xcalloc(1, sizeof(*condition));
    *condition = (struct fail_condition){.text = xstrdup(formula), .formula = parsed};
    return condition;
}

void fail_condition_respell(struct fail_condition *condition, char *(*respell)(const char *name))
{
    for (size_t i = 0; i < formula_name_count(condition->formula); i++)
        condition->spellings[i] = respell(without_side(formula_name(condition->formula, i)));
}

void fail_condition_free(struct fail_condition *condition)
{
    if (!condition)
        return;
    for (size_t i = 0; i < COUNT_OF(condition->spellings); i++)
        free(condition->spellings[i]);
    formula_free(condition->formula);
    free(condition->text);
    free(condition);
}

static struct condition_value judge(double value, bool partial, bool low_coverage,
                                    const char *reason, bool user_only)
{
    const char *flaw = isnan(value)   ? "was not measured"
                       : partial      ? "is partial"
                       : low_coverage ? "has too little coverage to trust"
                                      : NULL;
    return (struct condition_value){
        .value = value, .flaw = flaw, .detail = reason, .user_only = user_only};
}

static bool rests_on_scaling(const struct snapshot *summary, size_t metric)
{
    for (size_t i = 0; i < summary->event_count; i++)
        if (summary->events[i].figures[SPAN_TOTAL].coverage < 1 &&
            snapshot_metric_uses(summary, metric, i))
            return true;
    return false;
}

static struct condition_value look_up(const struct snapshot *summary, const char *name,
                                      const char *spelling)
{
    if (!(summary->seconds[SPAN_TOTAL] > 0))
        return judge(NAN, false, false, "measuring never started", false);
    if (strcmp(name, FORMULA_ELAPSED) == 0)
        return judge(summary->seconds[SPAN_TOTAL], false, false, "", false);
    const ptrdiff_t metric_index = snapshot_find_metric(summary, name);
    if (metric_index >= 0) {
        const struct snapshot_metric *metric = &summary->metrics[metric_index];
        struct condition_value found =
            judge(metric->value[SPAN_TOTAL], metric->partial[SPAN_TOTAL],
                  metric->low_coverage[SPAN_TOTAL], metric->reason, metric->user_only);
        found.margin = metric->margin[SPAN_TOTAL];
        found.scaled = rests_on_scaling(summary, (size_t)metric_index);
        return found;
    }
    ptrdiff_t index = snapshot_find_event(summary, name);
    for (size_t i = 0; index < 0 && i < summary->event_count; i++)
        if (strcasecmp(summary->events[i].name, name) == 0)
            index = (ptrdiff_t)i;
    if (index < 0 && spelling)
        index = snapshot_find_event(summary, spelling);
    if (index < 0)
        return judge(NAN, false, false, "the run has no such event or metric", false);
    const struct snapshot_event *event = &summary->events[index];
    const struct event_figures *figures = &event->figures[SPAN_TOTAL];
    struct condition_value found = judge(
        figures->count, figures->status == STATUS_PARTIAL || event->removed, figures->low_coverage,
        snapshot_event_flaw(summary, event, SPAN_TOTAL), event->user_only);
    found.margin = figures->margin;
    found.scaled = figures->coverage < 1;
    return found;
}

/* Whether the formula sets the name against the other run's, and only one counted the kernel. */
static bool is_unlike(const struct fail_condition *condition, const struct condition_value *found,
                      size_t index)
{
    const char *name = without_side(formula_name(condition->formula, index));
    for (size_t i = 0; i < formula_name_count(condition->formula); i++) {
        const bool same = strcasecmp(without_side(formula_name(condition->formula, i)), name) == 0;
        if (same && !found[i].flaw && found[index].user_only && !found[i].user_only)
            return true;
    }
    return false;
}

static void look_up_all(const struct fail_condition *condition, const struct snapshot *before,
                        const struct snapshot *after, struct condition_value *found)
{
    const size_t count = formula_name_count(condition->formula);
    for (size_t i = 0; i < count; i++) {
        const char *name = formula_name(condition->formula, i);
        const bool old = before && text_starts_with(name, old_prefix);
        found[i] = look_up(old ? before : after, without_side(name), condition->spellings[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (!found[i].flaw && is_unlike(condition, found, i))
            found[i] = judge(found[i].value, true, false,
                             "the other run counted the kernel too; record both as one user", true);
}

static void add_formula(struct buffer *why, const struct fail_condition *condition)
{
    buffer_add_text(why, "--fail-if '");
    text_add_printable(why, condition->text);
    buffer_add_text(why, "' ");
}

static void add_caveat(struct buffer *why, const struct fail_condition *condition,
                       const struct condition_value *found)
{
    for (size_t i = 0; i < formula_name_count(condition->formula); i++) {
        const char *name = formula_name(condition->formula, i);
        const bool unbounded = found[i].scaled && isnan(found[i].margin);
        if (!unbounded && (!found[i].user_only || strchr(name, ':')))
            continue;
        add_formula(why, condition);
        buffer_add_text(why, "passes, but ");
        text_add_printable(why, name);
        buffer_add_text(why, unbounded
                                 ? " is an estimate whose margin is unknown; measure for longer, "
                                   "or count fewer events"
                                 : " covers user mode only; measure as root to include the kernel");
        return;
    }
}

static bool check(const struct fail_condition *condition, const struct snapshot *before,
                  const struct snapshot *after, struct buffer *why)
{
    double values[FORMULA_MAX_NAMES];
    struct formula_range ranges[FORMULA_MAX_NAMES];
    struct buffer facts = {0};
    bool flawed = false;
    struct condition_value all[FORMULA_MAX_NAMES] = {0};
    look_up_all(condition, before, after, all);
    for (size_t i = 0; i < formula_name_count(condition->formula); i++) {
        const char *name = formula_name(condition->formula, i);
        const struct condition_value found = all[i];
        values[i] = found.value;
        const double margin = fmax(found.margin, 0);
        ranges[i] = (struct formula_range){found.value - margin, found.value + margin};
        flawed |= found.flaw != NULL;
        buffer_printf(&facts, "%s%s ", i ? ", " : ": ", name);
        if (!found.flaw)
            buffer_printf(&facts, "is %.*g", found.value == rint(found.value) ? 17 : 6,
                          found.value);
        else if (*found.detail)
            buffer_printf(&facts, "%s (%s)", found.flaw, found.detail);
        else
            buffer_add_text(&facts, found.flaw);
        if (!found.flaw && margin > 0)
            buffer_printf(&facts, " +- %.*f", margin < 100 ? 2 - (int)floor(log10(margin)) : 0,
                          margin);
    }
    const double result = flawed ? NAN : formula_evaluate(condition->formula, values);
    const struct formula_range range = formula_evaluate_range(condition->formula, ranges);
    const bool passes = result == 0 && range.low == 0 && range.high == 0;
    const bool doubtful = !isnan(result) && !passes && !(range.low > 0 || range.high < 0);
    if (passes) {
        add_caveat(why, condition, all);
    } else if (doubtful) {
        add_formula(why, condition);
        buffer_add_text(why, "may be true, since its threshold is within the margin");
        text_add_printable(why, buffer_text(&facts));
        buffer_add_text(why, "; measure for longer, or count fewer events");
    } else {
        add_formula(why, condition);
        buffer_add_text(why, isnan(result) ? "has no value" : "is true");
        if (!flawed && isnan(result) && formula_divides_by_zero(condition->formula, values))
            buffer_add_text(why, ", since it divides by zero");
        text_add_printable(why, buffer_text(&facts));
    }
    buffer_free(&facts);
    return passes;
}

bool fail_condition_passes(const struct fail_condition *condition, const struct snapshot *summary,
                           struct buffer *why)
{
    return check(condition, NULL, summary, why);
}

bool fail_condition_passes_diff(const struct fail_condition *condition, const struct diff *diff,
                                struct buffer *why)
{
    return check(condition, diff->before, diff->after, why);
}
