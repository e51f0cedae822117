/* The default metrics that a hybrid CPU has for each of its core types. */
#pragma once

#include "base/measure/measure.h"
#include "events/machine.h"

/* The caller frees the three strings that are not const. */
struct core_type_metric {
    const struct pmu *core;
    char *name;
    char *label;
    char *formula;
    const char *help;
    enum metric_unit unit;
};

/* Counts up from 0, until false. */
bool core_type_metric_at(const struct machine *machine, size_t index, struct core_type_metric *out);
