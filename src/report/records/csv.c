#include "report/records/csv.h"

#include <string.h>

#include "base/text/text.h"
#include "report/records/fields.h"

struct csv_writer {
    struct field_writer fields;
    struct buffer prefix; /* the columns before `measure` */
    size_t run_size;      /* the part of `prefix` before `scope` */
};

static void add_text(struct buffer *out, const char *text)
{
    text = text ? text : "";
    const bool quoted = strpbrk(text, ",\"\n") != NULL;
    const char first = text[strspn(text, " \n")];
    buffer_add_text(out, quoted ? "\"" : "");
    /* Tabs and returns start formulas too, although they are replaced below. */
    buffer_add_text(out, first && strchr("=+-@\t\r", first) ? "'" : "");
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"')
        plain++;
    buffer_add(out, text, plain);
    for (text += plain; *text;) {
        const uint32_t character = text_next(&text);
        text_add_character(out,
                           character == '\n' || text_is_printable(character) ? character : '?');
        buffer_add_text(out, character == '"' ? "\"" : "");
    }
    buffer_add_text(out, quoted ? "\"," : ",");
}

static void add_number(struct buffer *out, void (*add)(struct buffer *, double), double value)
{
    add(out, value);
    buffer_add_text(out, ",");
}

static void set_subject(struct csv_writer *csv, const struct csv_subject *subject)
{
    buffer_truncate(&csv->prefix, csv->run_size);
    add_text(&csv->prefix, subject->scope);
    add_number(&csv->prefix, report_add_count, subject->pid);
    add_number(&csv->prefix, report_add_count, subject->tid);
    add_number(&csv->prefix, report_add_count, subject->cpu);
    add_text(&csv->prefix, subject->name);
    add_text(&csv->prefix, subject->module);
}

static void write_field(struct field_writer *writer, const struct report_field *field)
{
    struct csv_writer *csv = (struct csv_writer *)writer;
    struct buffer *out = writer->report.out;
    if (field->subject)
        set_subject(csv, field->subject);
    if (field->section)
        field->section(writer, field->item);
    if (!field->unit)
        return;
    const char *measure = field->measure[0] ? field->measure[0] : field->key;
    char *joined = field->measure[1] ? xasprintf("%s.%s", measure, field->measure[1]) : NULL;
    buffer_add(out, csv->prefix.bytes, csv->prefix.size);
    add_text(out, joined ? joined : measure);
    add_number(out, field->type == VALUE_REAL ? report_add_real : report_add_count, field->number);
    add_text(out, field->unit);
    add_number(out, report_add_real, field->coverage ? *field->coverage : NAN);
    const char *plain = status_name(isnan(field->number) ? STATUS_NOT_COUNTED : STATUS_OK);
    buffer_add_text(out, field->status ? field->status : plain);
    buffer_add_text(out, "\r\n");
    free(joined);
}

void csv_write_header(struct buffer *out, const struct report_options *options)
{
    if (options->header)
        buffer_add_text(out, "type,time,elapsed_s,tag,scope,pid,tid,cpu,name,module,"
                             "measure,value,unit,coverage,status\r\n");
}

void csv_write(const struct report *report)
{
    struct csv_writer csv = {.fields = {*report, AS_CSV, write_field}};
    add_text(&csv.prefix, report_type(report));
    add_text(&csv.prefix, report_time(report->snapshot->unix_ns).text);
    add_number(&csv.prefix, report_add_real, report->snapshot->elapsed_s);
    add_text(&csv.prefix, report_tag(report));
    csv.run_size = csv.prefix.size;
    fields_write(&csv.fields);
    buffer_free(&csv.prefix);
}
