/* Names from a target are arbitrary bytes. These functions keep them text, in every locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

enum {
    TEXT_REPLACEMENT = 0xfffd
};

/* Decodes one UTF-8 character and moves past it. A bad byte gives TEXT_REPLACEMENT, the end 0. */
uint32_t text_next(const char **text);
void text_add_character(struct buffer *out, uint32_t character);

/* False for what a terminal would obey and not show: controls, and marks that reorder a line. */
bool text_is_printable(uint32_t character);

/* Adds valid UTF-8 that is safe on a terminal: whatever is not printable becomes '?'. */
void text_add_printable(struct buffer *out, const char *text);

/* Cuts leading and trailing white space, in place. */
char *text_trim(char *text);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows the last '/'. */
const char *text_base_name(const char *path);
/* Copies as much as fits, always terminated. */
void text_copy(char *out, size_t size, const char *text);
