/* Unwinding a copy of the top of the stack: by unwind rules or a runtime reader, and by checked
 * guesses where there are neither. Past the end of the copy, the call chain takes over. */
#pragma once

#include "symbols/unwind/walk/stack_walk.h"

void stack_copy_unwind(struct stack_walk *walk, const struct stack_capture *capture,
                       struct frame_state *state);
