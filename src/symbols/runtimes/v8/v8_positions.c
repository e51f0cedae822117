#include "symbols/runtimes/v8/v8_positions.h"

#include "symbols/address_search.h"
#include "symbols/dwarf/cursor.h"

enum {
    MAX_TABLE_BYTES = 256 << 10,
    CHARACTER_BITS = 30,
};

struct v8_position v8_position_of(uint64_t packed)
{
    const bool in_cpp = packed & 1;
    return (struct v8_position){
        .character = in_cpp ? 0 : (uint32_t)(packed >> 1) & ((1U << CHARACTER_BITS) - 1),
        .inlining = (uint16_t)(packed >> (CHARACTER_BITS + 1))};
}

/* Each entry is the difference from the one before. Offsets start at -1, the function's entry. */
void v8_positions_read(struct v8_heap *heap, const struct v8_object *table,
                       struct v8_positions *out)
{
    struct buffer bytes = {0};
    bool valid = v8_bytes(heap, table, MAX_TABLE_BYTES, &bytes);
    uint64_t next_offset = 0;
    uint64_t packed = 0;
    struct dwarf_cursor cursor =
        bytes.size ? cursor_over(bytes.bytes, bytes.size) : (struct dwarf_cursor){0};
    while (valid && cursor_has_more(&cursor)) {
        const uint64_t step = cursor_uleb(&cursor);
        const uint64_t zigzag = cursor_uleb(&cursor);
        valid = !cursor.failed && step <= UINT32_MAX;
        next_offset += step >> heap->layout.position_flag_bits;
        packed += zigzag >> 1 ^ -(zigzag & 1);
        struct v8_position position = v8_position_of(packed);
        position.code_offset = next_offset ? next_offset - 1 : 0;
        vec_push(&out->all, position);
    }
    if (!valid)
        vec_free(&out->all);
    buffer_free(&bytes);
}

struct v8_position v8_positions_find(const struct v8_positions *positions, uint64_t code_offset)
{
    const size_t after = vec_count_up_to(&positions->all, code_offset);
    return after ? positions->all.items[after - 1] : (struct v8_position){0};
}
