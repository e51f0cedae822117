/* The figures of one function in a --fail-if formula. `name` begins with the figure's own. */
#pragma once

#include "base/text/gate_figure.h"
#include "model/gates/gate_value.h"

struct gate_value gate_function_value(const struct snapshot *summary, enum gate_figure figure,
                                      const char *name, const struct gate_context *context);
bool gate_function_changed(const struct diff *diff, enum gate_figure figure, const char *name);
