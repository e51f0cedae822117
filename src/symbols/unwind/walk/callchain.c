#include "symbols/unwind/walk/callchain.h"

#include <linux/perf_event.h>
#include <string.h>

struct callchain callchain_of(const struct stack_capture *capture, uint64_t context)
{
    size_t first = 0;
    while (first < capture->chain_length && capture->chain[first++] != context)
        continue;
    size_t end = first;
    while (end < capture->chain_length && capture->chain[end] < (uint64_t)PERF_CONTEXT_MAX)
        end++;
    return end > first ? (struct callchain){capture->chain + first, end - first}
                       : (struct callchain){0};
}

void callchain_add_kernel(struct stack_walk *walk, const struct stack_capture *capture)
{
    const struct callchain chain = callchain_of(capture, (uint64_t)PERF_CONTEXT_KERNEL);
    if (!capture->in_kernel)
        return;
    runtime_add(&walk->stack, locator_kernel(walk->locator, capture->ip).function);
    for (size_t i = 1; i < chain.length; i++) {
        const struct code_function *function =
            locator_kernel(walk->locator, chain.addresses[i] - 1).function;
        if (!function->nameless || function != walk->stack.frames[walk->stack.count - 1])
            runtime_add(&walk->stack, function);
    }
}

/* A frame-pointer chain skips the caller of a function that has set up no frame, as most leaves
 * have not. The unwind rules and the top of the stack give it back. Returns the last frame. */
static struct user_frame add_frameless_callers(struct stack_walk *walk,
                                               const struct stack_capture *capture,
                                               struct user_frame frame)
{
    struct frame_state state;
    if (!frame_step_start(&state, capture))
        return frame;
    const uint8_t pointer = state.abi->frame_pointer;
    const uint64_t chain_start = state.registers[pointer];
    const bool starts_on_stack = chain_start >= state.memory_start;
    if (!capture->in_kernel && frame_state_pc(&state) != capture->ip)
        frame = walk_look_up(walk, frame_state_pc(&state), false);
    while (!walk->stack.truncated && frame.info && frame.info->rule && !frame.info->is_outermost &&
           !frame.info->switches_stack &&
           frame_step_by_rule(&state, frame.info->rule) == STEP_DONE) {
        const bool passed_chain =
            !frame_state_knows(&state, pointer) || state.registers[pointer] != chain_start ||
            (starts_on_stack && state.registers[state.abi->stack_pointer] > chain_start);
        if (passed_chain && !frame.info->lacks_frame && !walk->chain_invalid)
            break;
        frame = walk_add_state(walk, &state);
        /* The function that was left had put the register to other uses, so the chain is invalid.
         */
        walk->chain_invalid |= passed_chain;
    }
    return frame;
}

static bool is_crosscall(struct user_frame frame)
{
    return frame.info && frame.info->is_go && strcmp(frame.info->function->name, "crosscall2") == 0;
}

void callchain_follow_from(struct stack_walk *walk, const struct stack_capture *capture,
                           struct user_frame frame, size_t next)
{
    const struct callchain chain = callchain_of(capture, (uint64_t)PERF_CONTEXT_USER);
    /* In newer Go, crosscall2 links a second frame into the chain, with no return address. */
    size_t after_crosscall = is_crosscall(frame) ? next : 0;
    for (size_t i = next; !walk->stack.truncated && !walk->chain_invalid && i < chain.length; i++) {
        if (frame.info && frame.info->is_outermost)
            return;
        const bool skips = frame.info && frame.info->lacks_frame;
        const uint64_t address = abi_strip(chain.addresses[i]);
        const bool has_started = frame.info && frame.info->is_startup;
        if (!walk_look_up(walk, address, true).is_code) {
            if (i == after_crosscall)
                continue;
            walk->stack.truncated = !has_started;
            return;
        }
        if (skips)
            runtime_add(&walk->stack, &registry_truncated(&walk->locator->registry)->public);
        frame = walk_add_address(walk, address, true);
        after_crosscall = is_crosscall(frame) ? i + 1 : 0;
    }
    const size_t depth = chain.length + callchain_of(capture, (uint64_t)PERF_CONTEXT_KERNEL).length;
    walk->stack.truncated |= depth == PERF_MAX_STACK_DEPTH ||
                             !(frame.info && (frame.info->is_outermost || frame.info->is_startup));
}

void callchain_follow(struct stack_walk *walk, const struct stack_capture *capture,
                      struct callchain chain)
{
    const uint64_t first = capture->in_kernel ? chain.addresses[0] : capture->ip;
    struct frame_state state;
    const bool has_state = frame_step_start(&state, capture) && frame_state_pc(&state) == first;
    const struct user_frame frame = walk_add_frames(walk, first, false, has_state ? &state : NULL);
    callchain_follow_from(walk, capture, add_frameless_callers(walk, capture, frame), 1);
}

size_t callchain_index_of(const struct stack_capture *capture, const struct frame_state *state,
                          const struct unwind_info *info)
{
    const size_t length = callchain_of(capture, (uint64_t)PERF_CONTEXT_USER).length;
    const uint8_t pointer = state->abi->frame_pointer;
    const uint64_t top = state->registers[state->abi->stack_pointer];
    struct frame_state sampled;
    if (!frame_state_knows(state, pointer) || !frame_step_start(&sampled, capture))
        return 0;
    /* Go's rules do not restore the pointer, so it may still be that of a frame that was left. On
     * arm64, Go saves it in the word below the frame. */
    const uint64_t below = state->abi->link_register == NO_REGISTER ? 0 : state->abi->word_size;
    const bool is_go = info && info->is_go;
    uint64_t frame = sampled.registers[pointer];
    bool met = false;
    for (size_t index = 1; index < length; index++) {
        met |= frame == state->registers[pointer];
        const bool was_left = is_go && frame + below >= state->memory_start && frame + below < top;
        if (met && !was_left)
            return is_go || frame >= top ? index : 0;
        if (!frame_state_read(&sampled, frame, &frame))
            break;
    }
    return 0;
}
