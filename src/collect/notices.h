/* The standing notices of one source. Only changes reach the stream. */
#pragma once

#include "base/vec.h"
#include "stream/record.h"

struct standing_notice {
    char *key;
    char *text;
};

struct notices {
    struct record_sink sink;
    VEC(struct standing_notice) standing;
};

/* NULL or empty text withdraws the notice. */
void notices_set(struct notices *notices, const char *key, const char *text);
void notices_printf(struct notices *notices, const char *key, const char *format, ...)
    PRINTF_LIKE(3, 4);
void notices_free(struct notices *notices);
