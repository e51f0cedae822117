#include "report/records/json.h"

#include <string.h>

#include "base/text/text.h"
#include "report/records/fields.h"

struct json_writer {
    struct field_writer fields;
    bool in_list;
    bool after_member; /* the next one needs a comma */
};

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

void json_add_string(struct buffer *out, const char *text)
{
    /* Most strings need no escapes, so the plain start is copied in one step with its quote. */
    size_t plain = 0;
    while (is_plain(text[plain]))
        plain++;
    char *start = buffer_extend(out, plain + 1);
    *start = '"';
    memcpy(start + 1, text, plain);
    for (text += plain; *text;) {
        const uint32_t character = text_next(&text);
        if (character == '"' || character == '\\')
            buffer_printf(out, "\\%c", (char)character);
        else if (text_is_printable(character))
            text_add_character(out, character);
        else
            buffer_printf(out, "\\u%04x", character);
    }
    *(char *)buffer_extend(out, 1) = '"';
}

static void write_members(const struct json_writer *parent, const struct report_field *field)
{
    struct json_writer json = {parent->fields, .in_list = field->type == VALUE_LIST};
    buffer_add(json.fields.report.out, json.in_list ? "[" : "{", 1);
    field->section(&json.fields, field->item);
    buffer_add(json.fields.report.out, json.in_list ? "]" : "}", 1);
}

static void write_field(struct field_writer *writer, const struct report_field *field)
{
    struct json_writer *json = (struct json_writer *)writer;
    struct buffer *out = writer->report.out;
    if (!field->key && !json->in_list)
        return;
    if (json->after_member)
        buffer_add(out, ", ", 2);
    json->after_member = true;
    if (field->key) {
        json_add_string(out, field->key);
        buffer_add(out, ": ", 2);
    }
    if (field->section)
        write_members(json, field);
    else if (field->type == VALUE_TEXT && field->item)
        json_add_string(out, field->item);
    else if (field->type >= VALUE_TEXT || !isfinite(field->number))
        buffer_add(out, "null", 4);
    else if (field->type == VALUE_FLAG)
        buffer_add_text(out, field->number != 0 ? "true" : "false");
    else
        (field->type == VALUE_REAL ? report_add_real : report_add_count)(out, field->number);
}

void json_write(const struct report *report)
{
    struct json_writer json = {.fields = {*report, AS_JSON, write_field}};
    buffer_add_text(report->out, "{");
    fields_write(&json.fields);
    buffer_add_text(report->out, "}\n");
}
