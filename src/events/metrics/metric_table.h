/* The built-in metrics and their sets. A new metric is one row in metric_table.c. */
#pragma once

#include "base/measure/measure.h"
#include "events/machine.h"

struct builtin_metric {
    const char *name;
    const char *label;
    enum metric_unit unit;
    char *formula; /* the caller frees it; NULL if this kind of CPU has no such metric */
    const char *help;
};

struct builtin_set {
    const char *name;
    const char *description;
    const char *metrics; /* separated by commas */
};

/* Both count up from 0, until false or NULL. A metric comes after those that it uses. */
bool metric_table_at(const struct machine *machine, size_t index, struct builtin_metric *out);
/* The same for an unknown CPU: a metric whose formula depends on the CPU has none. */
bool metric_table_portable_at(size_t index, struct builtin_metric *out);
const struct builtin_set *metric_table_set(size_t index);

/* Those that join the default set whenever functions have counts of all their inputs. */
bool metric_table_is_per_function(const char *name);
/* Whether any CPU has a metric of this name. */
bool metric_table_has(const char *name);
