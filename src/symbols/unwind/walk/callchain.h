/* Unwinding by the call chain that the kernel gathered through frame pointers. */
#pragma once

#include "symbols/unwind/walk/stack_walk.h"

struct callchain {
    const uint64_t *addresses;
    size_t length;
};

/* The addresses that follow a context marker. */
struct callchain callchain_of(const struct stack_capture *capture, uint64_t context);

void callchain_add_kernel(struct stack_walk *walk, const struct stack_capture *capture);

/* Adds all of the user chain, which must not be empty. */
void callchain_follow(struct stack_walk *walk, const struct stack_capture *capture,
                      struct callchain chain);

/* `next` is the index in the user chain of the return address of `frame`. */
void callchain_follow_from(struct stack_walk *walk, const struct stack_capture *capture,
                           struct user_frame frame, size_t next);

/* Where the kernel's chain holds the return address of the frame that `state` points to, or 0 if
 * the chain did not pass through that frame. */
size_t callchain_index_of(const struct stack_capture *capture, const struct frame_state *state,
                          const struct unwind_info *info);
