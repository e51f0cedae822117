/* From a Method in the JVM's memory to its name, its file and its lines. */
#pragma once

#include "symbols/runtimes/hotspot/vm/vm_structs.h"

struct java_method {
    uint64_t bytecodes;     /* their address */
    uint32_t bytecode_size; /* 0 for a native method */

    uint64_t identity; /* changes if the class is unloaded and its memory is used again */
    uint64_t epoch;
    char *name;
    char *file; /* may be NULL */
    uint32_t first_line;
    const struct code_function *function; /* once asked for */
    VEC(struct line_start {
        uint32_t bci;
        uint32_t line;
    })
    lines;
};

/* A zeroed one is empty. */
struct method_cache {
    struct map by_address;
    size_t bytes;
};

/* NULL unless a valid Method lies there. The result lasts until the next call. */
struct java_method *method_at(struct method_cache *cache, const struct vm *vm, uint64_t address);
/* Such as "java.util.HashMap.resize". An overloaded one has its parameters too. It is the same
 * whether or not the method was inlined, since that changes as the program runs. */
const struct code_function *method_function(struct java_method *method, const struct vm *vm);
/* The line of a bytecode index, or 0. */
uint32_t method_line(const struct java_method *method, uint64_t bci);
void method_cache_clear(struct method_cache *cache);
