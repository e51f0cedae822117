/* A formula is compiled to postfix steps with an operator stack, so no input can recurse. */
#include "base/text/formula.h"

#include <math.h>
#include <string.h>

#include "base/vec.h"

enum operation {
    OP_NUMBER,
    OP_NAME,
    OP_OPEN,
    OP_NEGATE,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_ADD,
    OP_SUBTRACT,
    OP_AT_MOST,
    OP_AT_LEAST,
    OP_LESS,
    OP_GREATER,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_AND,
    OP_OR,
    OP_COUNT,
};

enum {
    BINARY_LEVELS = 6,
    /* Each level of nesting leaves at most one operand waiting for each precedence. */
    MOST_OPERANDS = (FORMULA_MAX_DEPTH + 1) * BINARY_LEVELS + 1,
};

/* A spelling comes before any that is a prefix of it. */
static const struct {
    const char *spelling;
    int precedence;
} operators[OP_COUNT] = {
    [OP_OPEN] = {"(", 0},     [OP_NEGATE] = {"-", 7},    [OP_MULTIPLY] = {"*", 6},
    [OP_DIVIDE] = {"/", 6},   [OP_ADD] = {"+", 5},       [OP_SUBTRACT] = {"-", 5},
    [OP_AT_MOST] = {"<=", 4}, [OP_AT_LEAST] = {">=", 4}, [OP_LESS] = {"<", 4},
    [OP_GREATER] = {">", 4},  [OP_EQUAL] = {"==", 3},    [OP_UNEQUAL] = {"!=", 3},
    [OP_AND] = {"&&", 2},     [OP_OR] = {"||", 1},
};

struct step {
    enum operation operation;
    union {
        double number;
        size_t name;
    };
};

struct formula {
    VEC(struct step) steps;
    VEC(char *) names;
};

struct parser {
    const char *text;
    const char *at;
    struct formula *formula;
    VEC(enum operation) waiting;
    unsigned depth;
    bool wants_operand;
    struct error *err;
};

#define DIGITS "0123456789"
#define NAME_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static bool complain(const struct parser *parser, const char *problem, const char *remedy)
{
    if (!*parser->at)
        return error_set(parser->err, remedy, "%s at the end of the formula '%.120s'", problem,
                         parser->text);
    return error_set(parser->err, remedy, "%s at '%.20s' in the formula '%.120s'", problem,
                     parser->at, parser->text);
}

static bool nests(enum operation operation)
{
    return operation == OP_OPEN || operation == OP_NEGATE;
}

/* Emits the waiting operators that bind at least as tightly as `precedence`. */
static void flush(struct parser *parser, int precedence)
{
    while (parser->waiting.count) {
        const enum operation top = parser->waiting.items[parser->waiting.count - 1];
        if (operators[top].precedence < precedence)
            break;
        parser->waiting.count--;
        parser->depth -= nests(top);
        vec_push(&parser->formula->steps, (struct step){.operation = top});
    }
}

static bool add_name(struct parser *parser, const char *start, size_t length)
{
    struct formula *formula = parser->formula;
    size_t index = 0;
    while (index < formula->names.count &&
           (strncmp(formula->names.items[index], start, length) != 0 ||
            formula->names.items[index][length]))
        index++;
    if (index == FORMULA_MAX_NAMES)
        return error_set(parser->err, "split it into several metrics",
                         "a formula may use at most %d names", FORMULA_MAX_NAMES);
    if (index == formula->names.count)
        vec_push(&formula->names, xstrndup(start, length));
    vec_push(&formula->steps, (struct step){.operation = OP_NAME, .name = index});
    return true;
}

static bool parse_quoted(struct parser *parser)
{
    const char *start = parser->at + 1;
    const char *end = strchr(start, '"');
    if (!end || end == start)
        return complain(parser, end ? "an empty name" : "an unclosed quote",
                        "write such a name as \"msr/tsc/\"");
    parser->at = end + 1;
    return add_name(parser, start, (size_t)(end - start));
}

static bool parse_number(struct parser *parser)
{
    char *end = NULL;
    const double number = strtod(parser->at, &end);
    if (end == parser->at || !isfinite(number) || is_one_of(*end, NAME_START "."))
        return complain(parser, "a bad number", "write numbers as 12, 0.5 or 1e6");
    parser->at = end;
    vec_push(&parser->formula->steps, (struct step){.operation = OP_NUMBER, .number = number});
    return true;
}

static bool parse_operand(struct parser *parser)
{
    const char *start = parser->at;
    if (is_one_of(*start, "(-")) {
        if (++parser->depth > FORMULA_MAX_DEPTH)
            return error_set(parser->err, "split it into several metrics",
                             "a formula may nest at most %d deep", FORMULA_MAX_DEPTH);
        vec_push(&parser->waiting, *start == '(' ? OP_OPEN : OP_NEGATE);
        parser->at++;
        return true;
    }
    parser->wants_operand = false;
    if (*start == '"')
        return parse_quoted(parser);
    if (is_one_of(*start, DIGITS "."))
        return parse_number(parser);
    if (!is_one_of(*start, NAME_START))
        return complain(parser, "a number or a name is missing",
                        "a name such as \"msr/tsc/\" needs double quotes");
    parser->at += strspn(start, NAME_START DIGITS "-.:");
    return add_name(parser, start, (size_t)(parser->at - start));
}

static bool parse_operator(struct parser *parser)
{
    if (*parser->at == ')') {
        flush(parser, 1);
        if (!parser->waiting.count)
            return complain(parser, "a ')' closes nothing", "remove it");
        parser->waiting.count--;
        parser->depth--;
        parser->at++;
        return true;
    }
    for (enum operation operation = OP_MULTIPLY; operation < OP_COUNT; operation++) {
        const size_t length = strlen(operators[operation].spelling);
        if (strncmp(parser->at, operators[operation].spelling, length) != 0)
            continue;
        flush(parser, operators[operation].precedence);
        vec_push(&parser->waiting, operation);
        parser->at += length;
        parser->wants_operand = true;
        return true;
    }
    return complain(parser, "an operator is missing",
                    "use * / + - < <= > >= == != && ||, with spaces around '-'");
}

static bool parse(struct parser *parser)
{
    for (;;) {
        parser->at += strspn(parser->at, " \t\r\n");
        if (!*parser->at && !parser->wants_operand)
            break;
        if (!(parser->wants_operand ? parse_operand(parser) : parse_operator(parser)))
            return false;
    }
    flush(parser, 1);
    return !parser->waiting.count || complain(parser, "a ')' is missing", "add it");
}

struct formula *formula_parse(const char *text, struct error *err)
{
    if (strnlen(text, FORMULA_MAX_LENGTH + 1) > FORMULA_MAX_LENGTH) {
        error_set(err, "split it into several metrics", "a formula may be at most %d bytes long",
                  FORMULA_MAX_LENGTH);
        return NULL;
    }
    struct formula *formula = xcalloc(1, sizeof(*formula));
    struct parser parser = {
        .text = text, .at = text, .formula = formula, .wants_operand = true, .err = err};
    const bool parsed = parse(&parser);
    vec_free(&parser.waiting);
    if (parsed)
        return formula;
    formula_free(formula);
    return NULL;
}

void formula_free(struct formula *formula)
{
    if (!formula)
        return;
    vec_each (name, &formula->names)
        free(*name);
    vec_free(&formula->names);
    vec_free(&formula->steps);
    free(formula);
}

size_t formula_name_count(const struct formula *formula)
{
    return formula->names.count;
}

const char *formula_name(const struct formula *formula, size_t index)
{
    return formula->names.items[index];
}

static double apply(enum operation operation, double left, double right)
{
    if (!isfinite(left) || !isfinite(right))
        return NAN;
    switch (operation) {
    case OP_MULTIPLY:
        return left * right;
    case OP_DIVIDE:
        return right == 0 ? NAN : left / right;
    case OP_ADD:
        return left + right;
    case OP_SUBTRACT:
        return left - right;
    case OP_AT_MOST:
        return left <= right;
    case OP_AT_LEAST:
        return left >= right;
    case OP_LESS:
        return left < right;
    case OP_GREATER:
        return left > right;
    case OP_EQUAL:
        return left == right;
    case OP_UNEQUAL:
        return left != right;
    case OP_AND:
        return left != 0 && right != 0;
    default:
        return left != 0 || right != 0;
    }
}

static double evaluate(const struct formula *formula, const double *values, bool *divided_by_zero)
{
    double below[MOST_OPERANDS];
    size_t count = 0;
    double top = NAN;
    vec_each (step, &formula->steps) {
        if (step->operation == OP_NUMBER || step->operation == OP_NAME) {
            below[count++] = top;
            top = step->operation == OP_NUMBER ? step->number : values[step->name];
        } else if (step->operation == OP_NEGATE) {
            top = -top;
        } else if (count) {
            *divided_by_zero |= step->operation == OP_DIVIDE && top == 0;
            top = apply(step->operation, below[--count], top);
        }
    }
    return isfinite(top) ? top + 0.0 : NAN; /* adding 0 turns -0 into 0 */
}

double formula_evaluate(const struct formula *formula, const double *values)
{
    return evaluate(formula, values, &(bool){false});
}

bool formula_divides_by_zero(const struct formula *formula, const double *values)
{
    bool divided_by_zero = false;
    evaluate(formula, values, &divided_by_zero);
    return divided_by_zero;
}

static double clamp_to(struct formula_range range, double value)
{
    return fmin(fmax(value, range.low), range.high);
}

/* Each operator has its extremes at the ends of the ranges, at 0, or where the ranges meet. */
static struct formula_range apply_to_ranges(enum operation operation, struct formula_range left,
                                            struct formula_range right)
{
    const double lefts[] = {left.low, left.high, clamp_to(left, 0), clamp_to(left, right.low)};
    const double rights[] = {right.low, right.high, clamp_to(right, 0), clamp_to(right, left.low)};
    struct formula_range result = {INFINITY, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(lefts); i++) {
        for (size_t j = 0; j < COUNT_OF(rights); j++) {
            const double value = apply(operation, lefts[i], rights[j]);
            if (isnan(value))
                return (struct formula_range){NAN, NAN};
            result = (struct formula_range){fmin(result.low, value), fmax(result.high, value)};
        }
    }
    return result;
}

struct formula_range formula_evaluate_range(const struct formula *formula,
                                            const struct formula_range *ranges)
{
    struct formula_range below[MOST_OPERANDS];
    size_t count = 0;
    struct formula_range top = {NAN, NAN};
    vec_each (step, &formula->steps) {
        if (step->operation == OP_NUMBER || step->operation == OP_NAME) {
            below[count++] = top;
            top = step->operation == OP_NAME ? ranges[step->name]
                                             : (struct formula_range){step->number, step->number};
        } else if (step->operation == OP_NEGATE) {
            top = (struct formula_range){-top.high, -top.low};
        } else if (count) {
            top = apply_to_ranges(step->operation, below[--count], top);
        }
    }
    return top;
}
