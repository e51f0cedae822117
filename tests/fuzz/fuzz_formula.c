/* Any text is either refused with a cause, or gives a finite value or none. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/text/formula.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size);
    struct error err = {0};
    struct formula *formula = formula_parse(text, &err);
    const double values[FORMULA_MAX_NAMES] = {1, 0, NAN, 1e300, -1};
    if (formula ? isinf(formula_evaluate(formula, values)) : !err.cause[0])
        abort();
    formula_free(formula);
    free(text);
    return 0;
}
