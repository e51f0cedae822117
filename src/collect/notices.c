#include "collect/notices.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static struct standing_notice *find_or_add(struct notices *notices, const char *key)
{
    vec_each (notice, &notices->standing)
        if (strcmp(notice->key, key) == 0)
            return notice;
    vec_push(&notices->standing, (struct standing_notice){xstrdup(key), xstrdup("")});
    return &notices->standing.items[notices->standing.count - 1];
}

void notices_set(struct notices *notices, const char *key, const char *text)
{
    struct standing_notice *notice = find_or_add(notices, key);
    if (strcmp(notice->text, text ? text : "") == 0)
        return;
    free(notice->text);
    notice->text = xstrdup(text ? text : "");
    const struct record record = {.type = RECORD_NOTICE, .notice = {key, notice->text}};
    notices->sink.take(notices->sink.context, &record);
}

void notices_printf(struct notices *notices, const char *key, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    notices_set(notices, key, text);
}

void notices_free(struct notices *notices)
{
    vec_each (notice, &notices->standing) {
        free(notice->key);
        free(notice->text);
    }
    vec_free(&notices->standing);
}
