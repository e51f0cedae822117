/* V8's tables from an offset in machine code or bytecode to a place in the source. */
#pragma once

#include "symbols/runtimes/v8/v8_heap.h"

struct v8_position {
    uint64_t code_offset; /* it holds from here on */
    uint32_t character;   /* in the script, plus one; or 0 */
    uint32_t inlining;    /* which inlined call it lies in, plus one; or 0 */
};

struct v8_positions {
    VEC(struct v8_position) all;
};

/* Unpacks a SourcePosition. */
struct v8_position v8_position_of(uint64_t packed);
/* Leaves `out` empty unless `table` is a well-formed one. */
void v8_positions_read(struct v8_heap *heap, const struct v8_object *table,
                       struct v8_positions *out);
struct v8_position v8_positions_find(const struct v8_positions *positions, uint64_t code_offset);
