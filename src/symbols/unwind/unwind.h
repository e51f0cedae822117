/* Turns a captured stack into functions: the kernel's chain, then the user's, from the kernel's
 * frame-pointer chain or by unwinding the copy of the stack. */
#pragma once

#include "symbols/unwind/unwind_cache.h"

size_t unwind_stack(struct unwind_cache *cache, const struct stack_capture *capture,
                    const struct code_function *frames[STACK_MAX_FRAMES]);
