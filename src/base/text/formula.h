/* Formulas for metrics and gates: numbers, names, parentheses, unary minus and
 * `* / + - < <= > >= == != && ||` with C's precedence. A name may hold '-', '.' and ':'; any other
 * goes in double quotes. NAN means "no value": it spreads, and division by zero gives it. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* The name by which a formula takes the seconds measured. */
#define FORMULA_ELAPSED "elapsed_s"

enum {
    FORMULA_MAX_LENGTH = 4096,
    FORMULA_MAX_DEPTH = 32,
    FORMULA_MAX_NAMES = 32,
};

struct formula;

struct formula *formula_parse(const char *text, struct error *err);
void formula_free(struct formula *formula);

/* The distinct names, without quotes, in order of first use. */
size_t formula_name_count(const struct formula *formula);
const char *formula_name(const struct formula *formula, size_t index);

/* `values` holds one value for each name. */
double formula_evaluate(const struct formula *formula, const double *values);
bool formula_divides_by_zero(const struct formula *formula, const double *values);

struct formula_range {
    double low;
    double high;
};

/* Holds every value that the formula can take while each name stays within its range. It may hold
 * more, if a name is used twice. Both ends are NAN if the formula may have no value. */
struct formula_range formula_evaluate_range(const struct formula *formula,
                                            const struct formula_range *ranges);
