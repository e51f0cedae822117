#include "model/gates/fail_condition.h"

#include "base/text/formula.h"
#include "base/text/text.h"
#include "model/gates/gate_values.h"

static const char old_prefix[] = "old.";
static const char new_prefix[] = "new.";
static const char significant_prefix[] = "significant.";

struct fail_condition {
    char *text;
    struct formula *formula;
    char *spellings[FORMULA_MAX_NAMES]; /* another for each name, or NULL */
    struct function_finder finder;
};

/* The prefix with which a name says what it takes from a diff, or "". */
static const char *prefix_of(const char *name)
{
    static const char *const prefixes[] = {old_prefix, new_prefix, significant_prefix};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return prefixes[i];
    return "";
}

static const char *without_side(const char *name)
{
    return name + strlen(prefix_of(name));
}

struct fail_condition *fail_condition_parse(const char *formula, bool over_diff, struct error *err)
{
    struct formula *parsed = formula_parse(formula, err);
    if (!parsed)
        return NULL;
    for (size_t i = 0; i < formula_name_count(parsed); i++) {
        const char *name = formula_name(parsed, i);
        if ((*prefix_of(name) != '\0') == over_diff)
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

void fail_condition_set_finder(struct fail_condition *condition, struct function_finder finder)
{
    condition->finder = finder;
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

/* Whether the formula sets the name against the other run's, and only one counted the kernel. */
static bool is_unlike(const struct fail_condition *condition, const struct gate_value *found,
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

static void look_up_all(const struct fail_condition *condition, const struct diff *diff,
                        const struct snapshot *summary, struct gate_value *found)
{
    const size_t count = formula_name_count(condition->formula);
    const struct gate_context context = {diff, condition->finder};
    for (size_t i = 0; i < count; i++) {
        const char *name = formula_name(condition->formula, i);
        const char *spelling = condition->spellings[i];
        const bool old = diff && prefix_of(name) == old_prefix;
        found[i] = diff && prefix_of(name) == significant_prefix
                       ? gate_significance_of(without_side(name), spelling, &context)
                       : gate_value_of(old ? diff->before : summary, without_side(name), spelling,
                                       &context);
    }
    for (size_t i = 0; i < count; i++) {
        const char *unlike = !found[i].flaw && is_unlike(condition, found, i)
                                 ? "the other run counted the kernel too; record both as one user"
                             : !found[i].flaw && found[i].sampled && diff ? diff->notice
                                                                          : NULL;
        if (unlike) {
            found[i].flaw = "is partial";
            found[i].detail = unlike;
        }
    }
}

bool fail_condition_check_names(const struct fail_condition *condition, const struct diff *diff,
                                const struct snapshot *summary, bool (*is_metric)(const char *name),
                                struct error *err)
{
    const struct snapshot *runs[] = {diff ? diff->before : summary, diff ? diff->after : summary};
    for (size_t i = 0; i < formula_name_count(condition->formula); i++) {
        const char *name = without_side(formula_name(condition->formula, i));
        if (condition->spellings[i] || is_metric(name) ||
            !gate_value_of(runs[0], name, NULL, &(struct gate_context){0}).unknown ||
            !gate_value_of(runs[1], name, NULL, &(struct gate_context){0}).unknown)
            continue;
        struct did_you_mean nearest = {.typed = name};
        gate_offer_names(runs[1], &nearest);
        char *guess = did_you_mean_text(&nearest);
        error_set(err, "", "--fail-if uses '%s', but %s no such event or metric", name,
                  diff ? "the runs have" : "the run has");
        if (guess)
            error_remedy(err, "did you mean %s?", guess);
        else
            error_remedy(err, "record it with -e, or for a function write self.%s", name);
        free(guess);
        return false;
    }
    return true;
}

/* Six digits or more, and never an exponent. */
static void add_number(struct buffer *out, double value)
{
    const bool whole = value == rint(value) || !isfinite(value);
    const int decimals = whole ? 0 : (int)fmin(fmax(5 - floor(log10(fabs(value))), 0), 20);
    buffer_printf(out, "%.*f", decimals, value);
    while (decimals && out->bytes[out->size - 1] == '0')
        buffer_truncate(out, out->size - 1);
    if (out->bytes[out->size - 1] == '.')
        buffer_truncate(out, out->size - 1);
}

static void add_fact(struct buffer *facts, const char *name, const struct gate_value *found)
{
    buffer_printf(facts, "%s%s ", facts->size ? ", " : ": ", name);
    if (found->flaw) {
        buffer_add_text(facts, found->flaw);
        if (*found->detail)
            buffer_printf(facts, " (%s)", found->detail);
        return;
    }
    buffer_add_text(facts, "is ");
    add_number(facts, found->value);
    const double margin = found->margin;
    if (margin > 0)
        buffer_printf(facts, " +- %.*f", margin < 100 ? 2 - (int)floor(log10(margin)) : 0, margin);
    if (found->hidden > margin) {
        buffer_add_text(facts, " and up to ");
        add_number(facts, ceil(found->hidden));
        buffer_add_text(facts, " more in [truncated] stacks");
    }
}

static void add_formula(struct buffer *why, const struct fail_condition *condition)
{
    buffer_add_text(why, "--fail-if '");
    text_add_printable(why, condition->text);
    buffer_add_text(why, "' ");
}

static const char *caveat_of(const char *name, const struct gate_value *found)
{
    if (found->caveat)
        return found->caveat;
    if (found->scaled && isnan(found->margin))
        return "is an estimate whose margin is unknown; measure for longer, or count fewer events";
    return found->user_only && (found->sampled || !strchr(name, ':'))
               ? "covers user mode only; measure as root to include the kernel"
               : NULL;
}

static void add_caveat(struct buffer *why, const struct fail_condition *condition,
                       const struct gate_value *found)
{
    for (size_t i = 0; i < formula_name_count(condition->formula); i++) {
        const char *name = formula_name(condition->formula, i);
        if (!caveat_of(name, &found[i]))
            continue;
        add_formula(why, condition);
        buffer_add_text(why, "passes, but ");
        text_add_printable(why, name);
        buffer_printf(why, " %s", caveat_of(name, &found[i]));
        return;
    }
}

static bool check(const struct fail_condition *condition, const struct diff *diff,
                  const struct snapshot *summary, struct buffer *why)
{
    double values[FORMULA_MAX_NAMES];
    struct formula_range ranges[FORMULA_MAX_NAMES];
    struct buffer facts = {0};
    bool flawed = false;
    bool sampled = false;
    bool lacks_counter = false;
    bool lacks_callers = false;
    struct gate_value all[FORMULA_MAX_NAMES] = {0};
    look_up_all(condition, diff, summary, all);
    for (size_t i = 0; i < formula_name_count(condition->formula); i++) {
        const struct gate_value *found = &all[i];
        values[i] = found->value;
        const double margin = fmax(found->margin, 0);
        ranges[i] =
            (struct formula_range){found->value - margin, found->value + margin + found->hidden};
        if (found->sampled)
            ranges[i].low = fmax(ranges[i].low, 0);
        flawed |= found->flaw != NULL;
        sampled |= found->sampled;
        lacks_callers |= found->hidden > margin;
        lacks_counter |= found->hardware && isnan(found->value);
        add_fact(&facts, formula_name(condition->formula, i), found);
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
        buffer_add_text(why, lacks_callers ? "; record with --call-graph dwarf"
                             : sampled     ? "; measure for longer, or raise -F"
                                           : "; measure for longer, or count fewer events");
    } else {
        add_formula(why, condition);
        buffer_add_text(why, isnan(result) ? "has no value" : "is true");
        if (!flawed && isnan(result) && formula_divides_by_zero(condition->formula, values))
            buffer_add_text(why, ", since it divides by zero");
        text_add_printable(why, buffer_text(&facts));
        if (lacks_counter)
            buffer_add_text(why, "; task-clock needs no hardware counter");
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
    return check(condition, diff, diff->after, why);
}
