#include "symbols/runtimes/v8/v8_bytecode.h"

#include "symbols/runtimes/v8/v8_functions.h"

enum {
    SEARCHED_CONSTANTS = 64,
    SEARCHED_FUNCTIONS = 64,
};

/* Indexes of words. V8 12 put a wrapper where the constants were. */
enum {
    OLD_CONSTANTS = 2,
    OLD_POSITIONS = 4,
    POSITIONS = 3,
    CONSTANTS = 5,
    SHARED_DATA = 1,
    SCRIPT_FUNCTIONS = 11,
};

/* The field holds the bytecode, or else baseline code or interpreter data that do. */
bool v8_bytecode_belongs_to(struct v8_heap *heap, uint64_t bytecode, const struct v8_object *shared)
{
    if (shared->type != V8_SHARED_INFO || !v8_is_pointer(bytecode))
        return false;
    if (shared->words[SHARED_DATA] == bytecode)
        return true;
    const struct v8_object holder = v8_read(heap, shared->words[SHARED_DATA]);
    return (holder.type == V8_CODE || holder.type == V8_OTHER) &&
           (holder.words[1] == bytecode || holder.words[2] == bytecode);
}

static bool is_old(struct v8_heap *heap, const struct v8_object *bytecode)
{
    return v8_read(heap, bytecode->words[OLD_CONSTANTS]).type == V8_ARRAY;
}

struct v8_object v8_bytecode_search_owner(struct v8_heap *heap, const struct v8_object *bytecode)
{
    const struct v8_object constants =
        v8_read(heap, bytecode->words[is_old(heap, bytecode) ? OLD_CONSTANTS : CONSTANTS]);
    struct v8_object script = {0};
    for (uint32_t i = 0; !script.type && i < SEARCHED_CONSTANTS; i++) {
        const struct v8_object constant = v8_element(heap, &constants, i);
        script = v8_script_of(heap, &constant);
    }
    const struct v8_object functions = v8_read(heap, script.words[SCRIPT_FUNCTIONS]);
    for (uint32_t i = 0; i < SEARCHED_FUNCTIONS; i++) {
        const struct v8_object shared = v8_element(heap, &functions, i);
        if (v8_bytecode_belongs_to(heap, bytecode->pointer, &shared))
            return shared;
    }
    return (struct v8_object){0};
}

struct v8_object v8_bytecode_positions(struct v8_heap *heap, const struct v8_object *bytecode)
{
    return v8_read(heap, bytecode->words[is_old(heap, bytecode) ? OLD_POSITIONS : POSITIONS]);
}
