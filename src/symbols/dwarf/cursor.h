/* Reads DWARF's little-endian numbers from untrusted bytes. A read past the end gives 0 and sets
 * `failed`, so that a parser need check only once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct dwarf_cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline struct dwarf_cursor cursor_over(const void *bytes, size_t size)
{
    return (struct dwarf_cursor){.at = bytes, .end = (const uint8_t *)bytes + size};
}

static inline bool cursor_has_more(const struct dwarf_cursor *cursor)
{
    return !cursor->failed && cursor->at < cursor->end;
}

/* Moves past `size` bytes, and returns a cursor over them. */
static inline struct dwarf_cursor cursor_take(struct dwarf_cursor *cursor, uint64_t size)
{
    cursor->failed |= size > (uint64_t)(cursor->end - cursor->at);
    if (cursor->failed)
        return (struct dwarf_cursor){cursor->at, cursor->at, true};
    cursor->at += size;
    return cursor_over(cursor->at - size, size);
}

/* `size` is 1 to 8. */
static inline uint64_t cursor_unsigned(struct dwarf_cursor *cursor, size_t size)
{
    const struct dwarf_cursor bytes = cursor_take(cursor, size);
    uint64_t value = 0;
    if (!bytes.failed)
        memcpy(&value, bytes.at, size);
    return value;
}

static inline uint64_t sign_extend(uint64_t value, size_t bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return (value ^ sign) - sign;
}

/* Signed numbers come in two's complement, so that sums of them cannot overflow. */
static inline uint64_t cursor_signed(struct dwarf_cursor *cursor, size_t size)
{
    return sign_extend(cursor_unsigned(cursor, size), 8 * size);
}

static inline uint64_t cursor_leb(struct dwarf_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (size_t shift = 0; shift < 64; shift += 7) {
        const uint64_t byte = cursor_unsigned(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && shift + 7 < 64 ? sign_extend(value, shift + 7) : value;
    }
    cursor->failed = true;
    return 0;
}

static inline uint64_t cursor_uleb(struct dwarf_cursor *cursor)
{
    return cursor_leb(cursor, false);
}

static inline uint64_t cursor_sleb(struct dwarf_cursor *cursor)
{
    return cursor_leb(cursor, true);
}
