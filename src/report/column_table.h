/* The table behind columns.h. A new column is one row of it, and a function for its value. */
#pragma once

#include "model/query/flat_profile.h"
#include "model/query/threads.h"
#include "report/format_units.h"

enum table_kind {
    TABLE_THREADS,
    TABLE_PROCESSES,
    TABLE_PROGRAMS,
    TABLE_CPUS,
    TABLE_SYMBOLS,
    TABLE_MODULES,
};

/* One row of any table. Set the member that goes with the table's kind. */
struct row {
    const struct snapshot *snapshot;
    enum span span; /* counts are per second in an interval, and sums in the total */
    const struct thread_row *thread;
    const struct snapshot_cpu *cpu;
    const struct symbol_row *symbol;
};

enum column_style {
    COLUMN_NUMBER, /* to the right; sorts largest first */
    COLUMN_SHARE,  /* the same, and a percentage that suits a bar */
    COLUMN_ID,     /* to the right; sorts smallest first */
    COLUMN_TEXT,   /* to the left; sorts by name */
    COLUMN_SYMBOL, /* the same, and is shortened with fit_symbol */
};

/* What a row of the table stands for: one column, or one for each of these. */
enum column_family {
    FAMILY_SINGLE,
    FAMILY_EVENTS,
    FAMILY_METRICS,
    FAMILY_SAMPLED_EVENTS,
    FAMILY_FUNCTION_METRICS,
};

/* The text columns whose cells the screen marks or colours. */
enum column_subject {
    SUBJECT_OTHER,
    SUBJECT_NAME,
    SUBJECT_STATE,
    SUBJECT_MODULE,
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
    enum column_subject subject;
    size_t index; /* what `value` gets in a single column, such as an enum thread_value */
    bool (*applies)(const struct snapshot *snapshot, enum span span); /* NULL: always */
    /* Either the first two or the last. */
    double (*value)(const struct row *row, size_t index);
    struct figure (*format)(const struct row *row, size_t index, double value);
    const char *(*text)(const struct row *row, struct figure *figure);
};

const struct column_source *column_sources(size_t *count);
