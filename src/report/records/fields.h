/* The fields of JSON, CSV and Prometheus. A section is a table of fields about one item, such as a
 * thread, and a field can hold a further section. A row says how each format spells its field:
 * JSON takes those with a `key`, CSV those with a `unit`, and Prometheus those with a `series`.
 * fields.c has the root, and the folder `sections` has the rest. */
#pragma once

#include "report/formats.h"

enum {
    PROMETHEUS_MAX_THREADS = 20 /* the busiest thread names */
};

enum record_format {
    AS_JSON = 1,
    AS_CSV = 2,
    AS_PROMETHEUS = 4,
};

enum value_type {
    VALUE_COUNT,
    VALUE_REAL,
    VALUE_FLAG,
    VALUE_TEXT,
    VALUE_OBJECT,
    VALUE_LIST, /* its members need no keys */
};

/* Whose figures the CSV rows after it hold. NAN and NULL leave a column empty. */
struct csv_subject {
    const char *scope;
    double pid;
    double tid;
    double cpu;
    const char *name;
    const char *module;
};

/* A name that ends in _total is a counter, whose value must never fall. Any other is a gauge. */
struct prometheus_series {
    const char *name;
    const char *help;
    double value;
    const char *labels[3][2]; /* names and values */
    size_t limit;             /* how many of the largest to keep; 0 keeps all */
};

struct field_writer;
typedef void field_section(struct field_writer *writer, const void *item);

struct report_field {
    const char *key;
    enum value_type type;
    bool absent;            /* it does not apply to this run */
    uint8_t only;           /* the formats that take it; 0 is all */
    double number;          /* NAN if it was not measured */
    const void *item;       /* the text, which may be NULL, or what `section` describes */
    field_section *section; /* NULL makes an object null */

    const char *unit;
    const char *measure[2]; /* joined with a dot; the default is the key */
    const double *coverage;
    const char *status; /* the default is ok if there is a number, else not counted */
    const struct csv_subject *subject;

    const struct prometheus_series *series;
};

/* Each format embeds this as the first member of its own state. */
struct field_writer {
    struct report report;
    enum record_format format;
    /* Takes each field in turn, and calls its section if it has one. */
    void (*write)(struct field_writer *writer, const struct report_field *field);
};

/* Hands the writer every field of its report. */
void fields_write(struct field_writer *writer);
