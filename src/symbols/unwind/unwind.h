/* Turns a captured stack into functions: the kernel's chain, then the user's, from the kernel's
 * frame-pointer chain or by unwinding the copy of the stack. */
#pragma once

#include "symbols/runtimes/runtime_table.h"
#include "symbols/unwind/unwind_cache.h"

/* Fills an empty `stack` from its capture. `runtime` may be NULL. */
void unwind_stack(struct unwind_cache *cache, struct open_runtime *runtime,
                  struct runtime_stack *stack);
