#include "symbols/runtimes/v8/v8_bytecode.h"

#include "symbols/runtimes/v8/v8_functions.h"

enum {
    SEARCHED_ELEMENTS = 64, /* of each list of constants or functions */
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

static struct v8_object constants_of(struct v8_heap *heap, const struct v8_object *bytecode)
{
    if (bytecode->type != V8_BYTECODE)
        return (struct v8_object){0};
    return v8_read(heap, bytecode->words[is_old(heap, bytecode) ? OLD_CONSTANTS : CONSTANTS]);
}

static struct v8_object owner_among(struct v8_heap *heap, const struct v8_object *array,
                                    uint64_t bytecode)
{
    for (uint32_t i = 0; i < SEARCHED_ELEMENTS; i++) {
        const struct v8_object shared = v8_element(heap, array, i);
        if (v8_bytecode_belongs_to(heap, bytecode, &shared))
            return shared;
    }
    return (struct v8_object){0};
}

/* The functions of the script of a function that the bytecode defines. */
static struct v8_object script_functions(struct v8_heap *heap, const struct v8_object *bytecode)
{
    const struct v8_object constants = constants_of(heap, bytecode);
    struct v8_object script = {0};
    for (uint32_t i = 0; !script.type && i < SEARCHED_ELEMENTS; i++) {
        const struct v8_object constant = v8_element(heap, &constants, i);
        script = v8_script_of(heap, &constant);
    }
    return v8_read(heap, script.words[SCRIPT_FUNCTIONS]);
}

struct v8_object v8_bytecode_search_owner(struct v8_heap *heap, const struct v8_object *bytecode,
                                          const struct v8_callers *callers)
{
    for (size_t i = 0; i < COUNT_OF(callers->bytecode); i++) {
        const struct v8_object caller = v8_read(heap, callers->bytecode[i]);
        const struct v8_object constants = constants_of(heap, &caller);
        const struct v8_object owner = owner_among(heap, &constants, bytecode->pointer);
        if (owner.type)
            return owner;
    }
    const struct v8_object functions = script_functions(heap, bytecode);
    return owner_among(heap, &functions, bytecode->pointer);
}

struct v8_object v8_bytecode_positions(struct v8_heap *heap, const struct v8_object *bytecode)
{
    return v8_read(heap, bytecode->words[is_old(heap, bytecode) ? OLD_POSITIONS : POSITIONS]);
}
