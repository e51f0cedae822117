/* The fields of each record, in the order in which a recording stores them. The encoder and the
 * decoder both walk this table. Fields and types are only ever added at the end. */
#pragma once

#include "stream/record.h"

enum field_kind {
    FIELD_BOOL,
    FIELD_CHAR,
    FIELD_ENUM,
    FIELD_U32,
    FIELD_I32,
    FIELD_U64,
    FIELD_FIGURE, /* a double */
    FIELD_TEXT,
    FIELD_WAIT_REASON, /* stored by its name */
    FIELD_IDS,         /* 32-bit numbers */
    FIELD_COUNTS,
};

struct record_field {
    enum field_kind kind;
    uint32_t last;       /* the highest value of an enumeration */
    size_t offset;       /* within struct record */
    size_t count_offset; /* of a list's length */
};

struct record_layout {
    const struct record_field *fields;
    size_t count;
};

/* NULL for a type that this version does not know. */
const struct record_layout *layout_find(uint64_t type);
