#include "report/records/json_writer.h"

#include <math.h>
#include <string.h>

#include "base/text/text.h"
#include "report/formats.h"

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

static void add_string(struct buffer *out, const char *text)
{
    buffer_add(out, "\"", 1);
    for (;;) {
        const char *run = text;
        while (is_plain(*text))
            text++;
        buffer_add(out, run, (size_t)(text - run));
        const uint32_t character = text_next(&text);
        if (!character)
            break;
        if (character == '"' || character == '\\')
            buffer_printf(out, "\\%c", (char)character);
        else if (text_is_printable(character))
            text_add_character(out, character);
        else
            buffer_printf(out, "\\u%04x", character);
    }
    buffer_add(out, "\"", 1);
}

static void start_value(struct buffer *out, const char *key)
{
    if (out->size && !strchr("{[\n", out->bytes[out->size - 1]))
        buffer_add(out, ", ", 2);
    if (key) {
        add_string(out, key);
        buffer_add(out, ": ", 2);
    }
}

void json_open(struct buffer *out, const char *key, char bracket)
{
    start_value(out, key);
    buffer_add(out, &bracket, 1);
}

void json_close(struct buffer *out, char bracket)
{
    buffer_add(out, &bracket, 1);
}

void json_put_text(struct buffer *out, const char *key, const char *text)
{
    start_value(out, key);
    if (text)
        add_string(out, text);
    else
        buffer_add_text(out, "null");
}

void json_put_optional(struct buffer *out, const char *key, const char *text)
{
    json_put_text(out, key, *text ? text : NULL);
}

static void put_number(struct buffer *out, const char *key, double value,
                       void (*add)(struct buffer *out, double value))
{
    start_value(out, key);
    if (isfinite(value))
        add(out, value);
    else
        buffer_add_text(out, "null");
}

void json_put_count(struct buffer *out, const char *key, double count)
{
    put_number(out, key, count, report_add_count);
}

void json_put_real(struct buffer *out, const char *key, double value)
{
    put_number(out, key, value, report_add_real);
}

void json_put_flag(struct buffer *out, const char *key, bool flag)
{
    start_value(out, key);
    buffer_add_text(out, flag ? "true" : "false");
}
