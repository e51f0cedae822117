/* Where a version of CPython keeps what perftop reads. The offsets come from each version's
 * headers, and are the same on x86-64 and arm64. From 3.13, the interpreter states them itself. */
#pragma once

#include <string.h>

#include "symbols/runtimes/runtime_reader.h"

enum {
    /* No field of a thread state, frame, code object or string header lies further in. */
    PYTHON_STRUCT_SIZE = 256,
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_SIZE = 16, /* of a bytes object, a tuple, a string or inline bytecode */
    PYTHON_TUPLE_ITEMS = 24,
    PYTHON_BYTES_DATA = 32,
};

/* An offset that a version lacks is 0. */
struct python_layout {
    uint32_t minor;
    uint32_t first_interpreter; /* in _PyRuntime */
    struct {
        uint32_t next, first_thread;
    } interpreter;
    struct {
        uint32_t next, pthread, frame;
        bool through_cframe; /* `frame` leads to a _PyCFrame, which has it at `in_cframe` */
        uint32_t in_cframe;
    } thread;
    struct {
        uint32_t size, previous, code, instruction;
        uint32_t stack_top; /* negative while the frame runs, rather than waits for a callee */
        uint32_t is_entry;
        uint32_t owner;
        uint8_t first_entry_owner; /* this owner and later ones mark an entry from C */
    } frame;
    struct {
        uint32_t name, file, first_line, line_table, names;
        uint32_t bytecode; /* until 3.10 a pointer to a bytes object, then the bytes themselves */
    } code;
    uint32_t ascii_size;
    uint64_t runtime; /* these two are addresses in the process */
    uint64_t code_type;
};

/* False if the process cannot be read, or was refused for its version or its build. */
bool python_layout_find(struct runtime_process *process, struct python_layout *layout);

/* From 3.11, one call of the eval loop runs many frames, and bytecode lies in its code object. */
static inline bool python_inlines_calls(const struct python_layout *layout)
{
    return layout->minor >= 11;
}

static inline uint64_t python_word(const uint8_t *bytes, uint32_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof(word));
    return word;
}

static inline int32_t python_int(const uint8_t *bytes, uint32_t offset)
{
    int32_t number;
    memcpy(&number, bytes + offset, sizeof(number));
    return number;
}
