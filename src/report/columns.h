/* The columns of the thread, CPU and symbol tables, for the screen and the text report alike. */
#pragma once

#include "report/column_table.h"

enum {
    COLUMN_HEADING_SIZE = 24,
    COLUMNS_MAX = 96,
};

struct column {
    /* Stable, for settings: "tid", "pid", "name", "state", "threads", "processes", "core", "cpu",
     * "time", "blocked", "runqueue", "runs", "life", "self", "total", "samples", "symbol",
     * "module", or the name of an event or a metric. */
    const char *name;
    char heading[COLUMN_HEADING_SIZE];
    const char *help;
    enum column_style style;
    unsigned width;    /* fits the heading and any figure; for text, the least that is of use */
    bool stretches;    /* takes spare width */
    unsigned priority; /* a narrow table drops the highest first; 0 always stays */
    const struct column_source *source;
    size_t index; /* of its event or metric */
};

/* In display order. They borrow from the snapshot, and suit only its own rows. */
struct columns {
    struct column items[COLUMNS_MAX];
    size_t count;
};

/* The dashboard's own column, which compares a row with the baseline. */
#define CHANGE_COLUMN_NAME "change"

/* The columns that can be measured, and no others. */
void columns_of(struct columns *columns, const struct snapshot *snapshot, enum table_kind kind,
                enum span span);
/* Drops columns until they fit, one space apart, then shares out the spare width. */
void columns_fit(struct columns *columns, size_t width);
/* NULL if there is none of that name. */
const struct column *columns_find(const struct columns *columns, const char *name);
/* The name of the column that a table is sorted by at first. */
const char *columns_default_sort(enum table_kind kind);
/* Whether this is a column whatever the events and metrics are. */
bool column_name_is_fixed(const char *name);

static inline enum column_subject column_subject_of(const struct column *column)
{
    return column->source ? column->source->subject : SUBJECT_OTHER;
}

/* NAN for text, and for what was not measured. */
double column_value(const struct column *column, const struct row *row);
/* A text column's text as the target gave it, or a figure, which is written into `figure`. */
const char *column_text(const struct column *column, const struct row *row, struct figure *figure);
