#include "model/storage/bound_formula.h"

#include <math.h>

static double evaluate_one(const struct bound_formula *bound, const double *counts,
                           const double *earlier, double seconds)
{
    if (!bound->formula)
        return NAN;
    double values[FORMULA_MAX_NAMES];
    for (size_t i = 0; i < formula_name_count(bound->formula); i++) {
        const struct bound_operand operand = bound->operands[i];
        values[i] = operand.kind == OPERAND_EVENT               ? counts[operand.index]
                    : operand.kind == OPERAND_METRIC && earlier ? earlier[operand.index]
                    : operand.kind == OPERAND_SECONDS           ? seconds
                                                                : NAN;
    }
    const double value = formula_evaluate(bound->formula, values);
    return isfinite(value) ? value : NAN;
}

double bound_formula_evaluate(const struct bound_formula *formulas, size_t index,
                              const double *counts, double seconds)
{
    if (!formulas[index].nested)
        return evaluate_one(&formulas[index], counts, NULL, seconds);
    double values[MAX_METRICS] = {0};
    for (size_t i = 0; i <= index; i++)
        values[i] = evaluate_one(&formulas[i], counts, values, seconds);
    return values[index];
}

double bound_formula_response(const struct bound_formula *formulas, size_t index,
                              const double *counts, double seconds, size_t event, double change)
{
    static const double step = 1e-4; /* of the change */
    if (change == 0 || isnan(change))
        return change;
    double moved[MAX_EVENTS] = {0};
    for (size_t i = 0; i < MAX_EVENTS; i++)
        if (event_mask_has(&formulas[index].events, i))
            moved[i] = counts[i];
    moved[event] = counts[event] + step * change;
    const double above = bound_formula_evaluate(formulas, index, moved, seconds);
    moved[event] = counts[event] - step * change;
    return (above - bound_formula_evaluate(formulas, index, moved, seconds)) / (2 * step);
}
