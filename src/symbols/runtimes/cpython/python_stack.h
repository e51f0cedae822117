/* Joins the Python frames of a sample to its native ones.
 *
 * Each call of the eval loop gives way to the Python functions that it ran. The innermost of those
 * is known from the sample itself. Its callers come from the chain that was read afterwards if the
 * frame is still in it, and otherwise from the history. The interpreter's other functions are left
 * out, so that their time belongs to the function that they work for. */
#pragma once

#include "symbols/runtimes/cpython/eval_loop.h"

enum native_role {
    NATIVE_OTHER,
    NATIVE_INTERPRETER,
    NATIVE_EVAL,
    NATIVE_GENERATED, /* a trampoline of -X perf, or the JIT's code */
};

/* A native frame, which the unwinder has put on the stack from index `first` on. */
struct native_frame {
    enum native_role role;
    size_t first;
    const struct code_function *function; /* NULL outside ELF code */
    size_t call;                          /* of an eval loop: its index in `calls` */
};

struct python_process {
    struct runtime_process *process;
    struct python_layout layout;
    struct python_codes codes;
    struct python_frames frames;
    struct python_history history;
    struct eval_scores *scores; /* borrowed */
    bool has_trampolines;       /* so its functions keep the names that -X perf gives them */

    /* Of the stack under way. */
    VEC(struct native_frame) natives;
    VEC(struct eval_call) calls;
    struct python_chain chain;
};

void python_stack_join(struct python_process *python, struct runtime_stack *stack);
