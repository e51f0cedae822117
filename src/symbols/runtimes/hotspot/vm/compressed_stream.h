/* HotSpot's numbers of one to five bytes, in which it stores scopes and line tables. */
#pragma once

#include "symbols/dwarf/cursor.h"

static inline uint32_t compressed_unsigned(struct dwarf_cursor *cursor, int jdk)
{
    enum {
        FIRST_HIGH_BYTE = 192, /* such a byte is followed by another */
        MAX_BYTES = 5,
    };
    /* From JDK 20 no byte is zero. */
    const uint32_t excluded = jdk >= 20;
    uint32_t sum = 0;
    for (unsigned i = 0; i < MAX_BYTES; i++) {
        const uint32_t byte = (uint32_t)cursor_unsigned(cursor, 1);
        cursor->failed |= byte < excluded;
        sum += (byte - excluded) << 6 * i;
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return cursor->failed ? 0 : sum;
}

/* In two's complement, so that sums cannot overflow. */
static inline uint32_t compressed_signed(struct dwarf_cursor *cursor, int jdk)
{
    const uint32_t value = compressed_unsigned(cursor, jdk);
    return value >> 1 ^ (0 - (value & 1));
}
