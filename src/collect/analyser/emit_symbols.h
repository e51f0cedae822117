/* Defines modules, functions, stacks and objects in the stream, each before its first use. */
#pragma once

#include "base/map.h"
#include "stream/record.h"
#include "symbols/symbolizer.h"

/* Past this many, a new stack keeps only its innermost function. */
enum {
    DEFINE_MAX_STACKS = 500000
};

struct definitions {
    struct record_sink sink;
    const struct symbolizer *symbolizer;
    uint32_t modules; /* how many of each are defined */
    uint32_t functions;
    uint32_t objects;
    struct map stacks; /* caller and function → stack */
};

/* `frames` are innermost first. Returns the stack's id. */
uint32_t define_stack(struct definitions *definitions, const struct code_function *const *frames,
                      size_t count);
uint32_t define_object(struct definitions *definitions, const struct data_object *object);
void definitions_free(struct definitions *definitions);
