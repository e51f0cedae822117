/* The ways of stepping from a frame to its caller. A step that fails stays in its frame. */
#pragma once

#include "symbols/code.h"
#include "symbols/unwind/frame_state.h"

enum step_result {
    STEP_FAILED,
    STEP_DONE,
    STEP_OUTERMOST,
};

/* Starts at the sampled frame. False if the capture lacks the pc or the stack pointer. */
bool frame_step_start(struct frame_state *state, const struct stack_capture *capture);
enum step_result frame_step_by_rule(struct frame_state *state, const struct cfi_rule *rule);
enum step_result frame_step_by_frame_pointer(struct frame_state *state);
/* Out of a function that has not touched the stack or the link register. */
enum step_result frame_step_from_leaf(struct frame_state *state);
/* Out of the signal trampoline, into the code that was interrupted. */
enum step_result frame_step_from_signal(struct frame_state *state);
