#include "symbols/runtimes/cpython/python_lines.h"

#include <stdbool.h>

enum {
    NO_LINE_STEP = -128,
    /* The kinds of entry in a location table. Those below ONE_LINE stay on the same line. */
    ONE_LINE = 10,
    NO_COLUMNS = 13,
    NO_LOCATION = 15,
    ENTRY_START = 0x80,
    VARINT_MORE = 0x40,
};

/* Pairs of steps, in bytes and in lines, to where each line begins. */
static int64_t from_starts(const uint8_t *table, size_t size, int64_t line, uint64_t offset)
{
    uint64_t start = 0;
    for (size_t i = 0; i + 1 < size && (start += table[i]) <= offset; i += 2)
        line += (int8_t)table[i + 1];
    return line;
}

/* Pairs of a range's length and the step to its line. */
static int64_t from_ranges(const uint8_t *table, size_t size, int64_t line, uint64_t offset)
{
    uint64_t end = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        const bool has_line = (int8_t)table[i + 1] != NO_LINE_STEP;
        line += has_line ? (int8_t)table[i + 1] : 0;
        end += table[i];
        if (offset < end)
            return has_line ? line : 0;
    }
    return 0;
}

/* Six bits a byte, lowest first, with the sign in the lowest bit. */
static int64_t signed_varint(const uint8_t *table, size_t size, size_t at)
{
    uint64_t value = 0;
    for (unsigned shift = 0; at < size && shift < 32; shift += 6, at++) {
        value |= (uint64_t)(table[at] % VARINT_MORE) << shift;
        if (!(table[at] & VARINT_MORE))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* The first byte of an entry holds its kind and how many two-byte units it covers. */
static int64_t from_locations(const uint8_t *table, size_t size, int64_t line, uint64_t offset)
{
    uint64_t end = 0;
    for (size_t i = 0; i < size; i++) {
        if (!(table[i] & ENTRY_START))
            continue;
        const int kind = table[i] >> 3 & 0xf;
        if (kind >= ONE_LINE && kind < NO_COLUMNS)
            line += kind - ONE_LINE;
        else if (kind >= NO_COLUMNS && kind != NO_LOCATION)
            line += signed_varint(table, size, i + 1);
        end += 2 * (uint64_t)((table[i] & 7) + 1);
        if (offset < end)
            return kind == NO_LOCATION ? 0 : line;
    }
    return 0;
}

uint32_t python_line_at(uint32_t minor, const uint8_t *table, size_t size, uint32_t first_line,
                        uint64_t offset)
{
    const int64_t line = minor >= 11   ? from_locations(table, size, first_line, offset)
                         : minor == 10 ? from_ranges(table, size, first_line, offset)
                                       : from_starts(table, size, first_line, offset);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
