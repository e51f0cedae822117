/* A diff's rows for places in the code: functions, modules and waits. */
#pragma once

#include "model/compare/comparison.h"
#include "model/query/flat_profile.h"

/* Compares the `self` members of two rows, of which one may be NULL. A row without a function may
 * stand for any set of samples. The result has no name. */
struct diff_row diff_cost(const struct comparison *comparison, const struct query_totals totals[2],
                          const struct symbol_row *const pair[2]);
struct diff_rows diff_symbols(const struct comparison *comparison);
struct diff_rows diff_modules(const struct comparison *comparison);
struct diff_rows diff_waits(const struct comparison *comparison);
