/* One function's source and disassembly in reading order: what the annotate view draws. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

enum listing_kind {
    LISTING_SOURCE, /* the instructions up to the next source line belong to it */
    LISTING_INSTRUCTION,
};

struct listing_line {
    char *text;       /* of a source line: empty when its file cannot be read */
    const char *file; /* source lines; one of the listing's `files` */
    enum listing_kind kind;
    uint32_t line;
    uint64_t address; /* numbered as a sample's address. In a script, that is the line */
    uint32_t size;    /* 0 for a source line that has instructions */
};

struct listing {
    VEC(struct listing_line) lines;
    VEC(char *) files;
    char *note; /* what is missing and what would supply it, or NULL */
};

void listing_free(struct listing *listing);
