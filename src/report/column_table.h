/* The table behind columns.h. A new column is one row of it, and a function for its value. */
#pragma once

#include "report/columns.h"

/* What a row of the table stands for: one column, or one for each of these. */
enum column_family {
    FAMILY_SINGLE,
    FAMILY_EVENTS,
    FAMILY_METRICS,
    FAMILY_SAMPLED_EVENTS,
    FAMILY_FUNCTION_METRICS,
};

struct column_source {
    const char *name;
    const char *heading;
    const char *help;
    unsigned tables; /* a bit for each enum table_kind */
    enum column_style style;
    unsigned width;
    unsigned priority;
    enum column_family family;
    bool (*applies)(const struct snapshot *snapshot, enum span span); /* NULL: always */
    /* Either the first two or the last. */
    double (*value)(const struct row *row, size_t index);
    struct figure (*format)(const struct row *row, size_t index, double value);
    const char *(*text)(const struct row *row, struct figure *figure);
};

const struct column_source *column_sources(size_t *count);
