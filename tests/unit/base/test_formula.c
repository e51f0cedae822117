/* Formulas: their grammar, missing values and limits. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <math.h>

#include "base/map.h"
#include "base/text/formula.h"
#include "tests/support/planned.h"

/* The names, in order of first use, stand for 6, 3 and no value. */
static double value_of(const char *text)
{
    struct error err;
    struct formula *formula = formula_parse(text, &err);
    if (!formula)
        fail_msg("%s", err.cause);
    const double value = formula_evaluate(formula, (const double[]){6, 3, NAN});
    formula_free(formula);
    return value;
}

static void assert_refused(const char *text, const char *cause)
{
    struct error err;
    assert_null(formula_parse(text, &err));
    assert_holds(err.cause, cause);
    assert_true(err.remedy[0]);
}

static void operators_bind_as_in_c(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"1 + 2 * 3", 7},   {"(1 + 2) * 3", 9}, {"8 / 4 / 2", 1},      {"8 - 4 - 2", 2},
        {"-2 * -3", 6},     {"1e3+.5", 1000.5}, {"2e-1 * 10", 2},      {"1 < 2 == 1", 1},
        {"3 > 2 > 1", 0},   {"1 || 1 && 0", 1}, {"2 <= 2 != 0", 1},    {"a / b + a", 8},
        {"a-b - c.d:u", 3}, {"2 >= 1 + 2", 0},  {"\"msr/tsc/\"/2", 3},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (value_of(cases[i].text) != cases[i].value)
            fail_msg("%s gives %g", cases[i].text, value_of(cases[i].text));
    assert_false(signbit(value_of("-1 * 0")));
}

static void a_missing_value_spreads(void **state)
{
    (void)state;
    static const char *const cases[] = {"1 / 0",       "0 / 0 > 1",   "a + b + 0 * c",
                                        "a || b || c", "a + b == -c", "1e308 * 10 > 0"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_true(isnan(value_of(cases[i])));
}

static void names_are_listed_once(void **state)
{
    (void)state;
    struct error err;
    struct formula *formula = formula_parse("cycles:u / (\"cpu/event=1/\" + cycles:u + cyc)", &err);
    assert_int_equal(formula_name_count(formula), 3);
    assert_string_equal(formula_name(formula, 1), "cpu/event=1/");
    assert_string_equal(formula_name(formula, 2), "cyc");
    formula_free(formula);
}

static void mistakes_are_pointed_at(void **state)
{
    (void)state;
    assert_refused("", "a number or a name is missing at the end");
    assert_refused("1 +* 2", "missing at '* 2'");
    assert_refused("a b", "an operator is missing at 'b'");
    assert_refused("a = 1", "an operator is missing");
    assert_refused("(1", "a ')' is missing");
    assert_refused("1)", "closes nothing");
    assert_refused("\"a", "unclosed quote");
    assert_refused("12k", "a bad number");
    assert_refused("1e999", "a bad number");
}

static const char *nested(struct buffer *text, const char *opening, int depth)
{
    buffer_truncate(text, 0);
    for (int i = 0; i < depth; i++)
        buffer_add_text(text, opening);
    buffer_add_text(text, "1||1&&1==1<1+1*1");
    for (int i = 0; i < depth; i++)
        buffer_add_text(text, ")");
    return buffer_text(text);
}

static void limits_are_exact(void **state)
{
    (void)state;
    struct buffer text = {0};
    /* This shape keeps the most operands waiting. */
    assert_true(value_of(nested(&text, "1||1&&1==1<1+1*(", FORMULA_MAX_DEPTH)) == 1);
    assert_refused(nested(&text, "(", FORMULA_MAX_DEPTH + 1), "nest at most 32");
    assert_refused(nested(&text, "(", 1000000), "at most 4096 bytes");
    buffer_truncate(&text, 0);
    for (int i = 0; i <= FORMULA_MAX_NAMES; i++)
        buffer_printf(&text, "%sn%d", i ? " + " : "", i);
    assert_refused(buffer_text(&text), "at most 32 names");
    buffer_free(&text);
}

/* Writes a random formula with only the parentheses that it needs, and returns its value. */
static double generate(struct buffer *text, uint64_t *seed, int depth, int least_precedence)
{
    static const char *const spellings[] = {"||", "&&", "==", "<", "-", "*"};
    const uint64_t random = hash_number(++*seed);
    if (!depth) {
        buffer_printf(text, "%d", (int)(random % 5));
        return (double)(random % 5);
    }
    const int precedence = (int)(random % COUNT_OF(spellings));
    buffer_add_text(text, precedence < least_precedence ? "(" : "");
    const double a = generate(text, seed, (int)(random >> 8 & 0xff) % depth, precedence);
    buffer_add_text(text, spellings[precedence]);
    const double b = generate(text, seed, depth - 1, precedence + 1);
    buffer_add_text(text, precedence < least_precedence ? ")" : "");
    return (double[]){a != 0 || b != 0, a != 0 && b != 0, a == b, a < b, a - b, a * b}[precedence];
}

static void random_formulas_agree_with_their_trees(void **state)
{
    (void)state;
    struct buffer text = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        buffer_truncate(&text, 0);
        const double value = generate(&text, &seed, round % 7, 0);
        if (value_of(buffer_text(&text)) != value)
            fail_msg("%s is not %g", buffer_text(&text), value);
    }
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_c),
        cmocka_unit_test(a_missing_value_spreads),
        cmocka_unit_test(names_are_listed_once),
        cmocka_unit_test(mistakes_are_pointed_at),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(random_formulas_agree_with_their_trees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
