/* Whose bytecode is it? Bytecode does not point to its function, so a candidate is found some other
 * way, and counts only if it points to the bytecode. */
#pragma once

#include "symbols/runtimes/v8/v8_heap.h"

enum {
    V8_SEARCHED_CALLERS = 4,
};

/* What the nearest calling frames hold where an interpreted frame has its bytecode. */
struct v8_callers {
    uint64_t bytecode[V8_SEARCHED_CALLERS];
};

bool v8_bytecode_belongs_to(struct v8_heap *heap, uint64_t bytecode,
                            const struct v8_object *shared);
/* For a closure that died young. A callback is among the constants of the caller that defines it,
 * and a top level among the first functions of its script. It takes up to some hundred reads. */
struct v8_object v8_bytecode_search_owner(struct v8_heap *heap, const struct v8_object *bytecode,
                                          const struct v8_callers *callers);
struct v8_object v8_bytecode_positions(struct v8_heap *heap, const struct v8_object *bytecode);

static inline uint32_t v8_bytecode_size(const struct v8_object *bytecode)
{
    return (uint32_t)v8_integer(bytecode->words[1]);
}
