/* The notation in which the table of fields is written. */
#pragma once

#include "report/records/fields.h"

#define COUNT(value) .type = VALUE_COUNT, .number = (double)(value)
#define REAL(value) .type = VALUE_REAL, .number = (value)
#define FLAG(value) .type = VALUE_FLAG, .number = (value)
#define TEXT(value) .type = VALUE_TEXT, .item = (value)
#define TEXT_OR_NULL(value) TEXT(*(value) ? (value) : NULL)
#define OBJECT(members, of) .type = VALUE_OBJECT, .section = (members), .item = (of)
#define LIST(members, of) .type = VALUE_LIST, .section = (members), .item = (of)
#define SUBJECT(...) .subject = (&(const struct csv_subject){__VA_ARGS__})
#define SERIES(metric, about, ...)                                                                 \
    .series = (&(const struct prometheus_series){(metric), (about), .value = __VA_ARGS__})

/* Defines a section, whose body sees its item as `item`, beside `writer`, `snapshot` and `span`. */
#define SECTION(name, type) DEFINE_SECTION(static, name, type)
#define PUBLIC_SECTION(name, type) DEFINE_SECTION(extern, name, type)
#define DEFINE_SECTION(linkage, name, type)                                                        \
    static void name##_rows(struct field_writer *writer, const struct snapshot *snapshot,          \
                            enum span span, const type *item);                                     \
    linkage void name(struct field_writer *writer, const void *item)                               \
    {                                                                                              \
        name##_rows(writer, writer->report.snapshot, writer->report.span, item);                   \
    }                                                                                              \
    static void name##_rows(struct field_writer *writer, UNUSED const struct snapshot *snapshot,   \
                            UNUSED enum span span, UNUSED const type *item)
#define UNUSED __attribute__((unused))

/* Hands the rows that apply to the writer. */
#define FIELDS(...)                                                                                \
    do {                                                                                           \
        const struct report_field rows_[] = __VA_ARGS__;                                           \
        section_write_rows(writer, rows_, COUNT_OF(rows_));                                        \
    } while (0)
#define FIELD(...) FIELDS({{__VA_ARGS__}})

void section_write_rows(struct field_writer *writer, const struct report_field *rows, size_t count);

/* As CSV spells it. */
const char *section_metric_unit(enum metric_unit unit);
/* NAN if there is none. */
double section_exit_code(const struct snapshot *snapshot);
