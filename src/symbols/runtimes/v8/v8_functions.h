/* From a SharedFunctionInfo to the function's name, file and line. V8 knows only offsets in a
 * script, so the script's source is read once for where its lines end. */
#pragma once

#include "symbols/runtimes/v8/v8_heap.h"

struct v8_script;

/* A zeroed one is empty. */
struct v8_scripts {
    struct map all;
    size_t bytes; /* that they take */
};

struct v8_function {
    const struct code_function *code; /* NULL for a built-in function that has no name */
    const struct v8_script *script;   /* NULL for a built-in function */
};

/* The Script of a SharedFunctionInfo; no object for anything else. */
struct v8_object v8_script_of(struct v8_heap *heap, const struct v8_object *shared);
/* The result is valid until `scripts` is cleared. */
bool v8_function_read(struct v8_heap *heap, struct v8_scripts *scripts,
                      const struct v8_object *shared, struct v8_function *out);
/* The line that holds a character, or 0 if that is not known. `script` may be NULL. */
uint32_t v8_script_line(const struct v8_script *script, uint32_t offset);
void v8_scripts_clear(struct v8_scripts *scripts);
