/* Whose bytecode is it? Bytecode does not point to its function, so a candidate is found some other
 * way, and counts only if it points to the bytecode. */
#pragma once

#include "symbols/runtimes/v8/v8_heap.h"

bool v8_bytecode_belongs_to(struct v8_heap *heap, uint64_t bytecode,
                            const struct v8_object *shared);
/* Looks among the first functions of the script of a function that the bytecode defines. That finds
 * a top level, whose closure dies young. It takes some hundred reads. */
struct v8_object v8_bytecode_search_owner(struct v8_heap *heap, const struct v8_object *bytecode);
struct v8_object v8_bytecode_positions(struct v8_heap *heap, const struct v8_object *bytecode);

static inline uint32_t v8_bytecode_size(const struct v8_object *bytecode)
{
    return (uint32_t)v8_integer(bytecode->words[1]);
}
