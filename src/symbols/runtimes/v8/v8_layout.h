/* How one build of V8 lays out its objects. Most of it comes from the `v8dbg_*` constants that
 * Node exports for debuggers. Fields that have no constant are told by their type. */
#pragma once

#include "symbols/runtimes/runtime_reader.h"

enum {
    V8_WORD = 8,
    V8_OBJECT_WORDS = 12, /* every field that is read lies within an object's first words */
};

/* The kinds of object that matter here. One kind may stand for several of V8's types. */
enum v8_type {
    V8_NO_OBJECT,
    V8_OTHER,
    V8_STRING,
    V8_ARRAY,
    V8_BYTES,
    V8_BYTECODE,
    V8_CODE,
    V8_INSTRUCTIONS,
    V8_SHARED_INFO, /* SharedFunctionInfo: what all closures of one function have in common */
    V8_SHARED_INFO_WRAPPER,
    V8_SCOPE_INFO,
    V8_SCRIPT,
    V8_DEBUG_INFO,
    V8_CLOSURE, /* JSFunction */
};

enum {
    V8_TYPE_NUMBERS = 4096
};

/* Offsets are in bytes, and indexes in words. */
struct v8_layout {
    uint32_t major;
    uint32_t minor;
    uint8_t types[V8_TYPE_NUMBERS]; /* an enum v8_type for each of V8's instance types */
    uint32_t closure_shared;
    uint32_t scope_variables; /* an index, counted from after the map */
    uint32_t bytecode_header;
    uint32_t code_header; /* of the object that holds the instructions */
    uint32_t code_flags;
    uint32_t code_size;
    uint32_t kind_regexp;
    uint32_t kind_interpreted; /* the kinds that follow it are compiled JavaScript */
    uint32_t deopt_literals;
    uint32_t deopt_shared;
    uint32_t deopt_inlining;
    uint32_t position_flag_bits; /* below the code offset, in an entry of a position table */
    uint32_t wasm_frame;
    uint32_t bytecode_register;
    uint32_t offset_register;
};

/* False if V8 is not loaded, and after runtime_refuse if the build is not one that can be read. */
bool v8_layout_read(struct runtime_process *process, struct v8_layout *layout);
