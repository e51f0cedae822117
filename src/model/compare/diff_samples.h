/* A diff's rows for places in the code: functions and waits. */
#pragma once

#include "model/compare/comparison.h"

struct diff_rows diff_symbols(const struct comparison *comparison);
struct diff_rows diff_waits(const struct comparison *comparison);
