/* Defines modules, functions, stacks and objects in the stream, each before its first use. */
#pragma once

#include "base/map.h"
#include "stream/record.h"
#include "symbols/symbolizer.h"

/* This bounds memory. Past it, a new stack keeps only its innermost function, under "[truncated]".
 */
enum {
    STACK_NODES_MOST = 500000
};

struct emitted_symbols {
    struct record_sink sink;
    struct symbolizer *symbolizer;
    uint32_t modules; /* how many of each are defined */
    uint32_t functions;
    uint32_t objects;
    struct map stacks; /* caller and function → stack */
    bool truncated;    /* some stack came too late to be kept whole */
};

/* `frames` are innermost first. Returns the stack's id. */
uint32_t emit_stack(struct emitted_symbols *emitted, const struct code_function *const *frames,
                    size_t count);
uint32_t emit_object(struct emitted_symbols *emitted, const struct data_object *object);
void emitted_symbols_free(struct emitted_symbols *emitted);
