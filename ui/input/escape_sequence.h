/* Follows an escape sequence that the terminal's description lacks, such as a modified function
 * key or a late answer to another program's query, so that none of its bytes acts as a key. A
 * zeroed one is outside any sequence. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum escape_part {
    ESCAPE_OUTSIDE,
    ESCAPE_CONTROL_START, /* just after ESC [ */
    ESCAPE_PARAMETERS,    /* up to a final letter */
    ESCAPE_STRING,        /* up to BEL, or ESC and a backslash */
    ESCAPE_COUNTED,       /* a fixed number of bytes */
};

struct escape_sequence {
    enum escape_part part;
    int bytes_left;
    uint64_t expires; /* a sequence that is never finished must not take the user's keys */
};

/* `next` is the key that came together with an Esc, or 0. Returns whether the two are part of a
 * sequence. If not, they are two keys. `now` is in nanoseconds. */
bool escape_sequence_begins(struct escape_sequence *sequence, uint32_t next, uint64_t now);
/* For any other key. Returns whether it is part of the sequence. */
bool escape_sequence_continues(struct escape_sequence *sequence, uint32_t code, uint64_t now);
