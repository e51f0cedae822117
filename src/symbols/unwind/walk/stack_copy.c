#include "symbols/unwind/walk/stack_copy.h"

#include "base/text/text.h"
#include "symbols/elf/binary.h"
#include "symbols/unwind/walk/callchain.h"

enum {
    MAX_STEPS = 4 * STACK_MAX_FRAMES,
    LARGE_FRAME = 1024,
};

/* A C library without unwind information, such as musl, cannot be followed out of. */
static bool has_reached_main(const struct stack_walk *walk, struct user_frame frame)
{
    const struct runtime_stack *stack = &walk->stack;
    for (size_t back = 1; back <= 2 && back <= stack->count; back++)
        if (strcmp(stack->frames[stack->count - back]->name, "main") == 0)
            return frame.info && frame.info->is_startup;
    return false;
}

/* The kernel followed frame pointers through the whole stack, and on to any other stack, where the
 * copy holds only the top of one. */
static void go_past_copy(struct stack_walk *walk, const struct stack_capture *capture,
                         const struct frame_state *state, struct user_frame frame)
{
    const struct unwind_info *info = frame.info;
    /* A handler on an alternate stack has interrupted this frame. */
    const bool on_other_stack =
        state->interrupted &&
        state->registers[state->abi->stack_pointer] - state->memory_start > state->memory_size;
    const bool has_frame = !info || (info->rule && !info->lacks_frame && !info->is_sigreturn);
    const size_t next = has_frame || on_other_stack ? callchain_index_of(capture, state, info) : 0;
    if (next)
        callchain_follow_from(walk, capture, frame, next);
    else
        walk->stack.truncated = !has_reached_main(walk, frame);
}

/* A guessed step is taken only if it lands just after a call, as a return address does. */
static enum step_result adopt_if_plausible(const struct stack_walk *walk, struct frame_state *state,
                                           const struct frame_state *guess, bool trust_jit)
{
    const struct user_frame frame = walk_look_up(walk, frame_state_pc(guess), true);
    const bool plausible = frame.info ? frame.info->follows_call || frame.info->is_sigreturn ||
                                            frame.info->is_outermost
                                      : frame.is_code && trust_jit;
    if (plausible)
        *state = *guess;
    return plausible ? STEP_DONE : STEP_FAILED;
}

/* A blocked thread's frame pointer is not known, but its function's prologue tells how far it lies
 * above the stack pointer. */
static enum step_result step_by_prologue(const struct stack_walk *walk, struct frame_state *state,
                                         struct user_frame frame)
{
    const struct abi *abi = state->abi;
    const struct cfi_rule *rule = frame.info->rule;
    if (!abi->local_size || rule->cfa.kind != RECOVER_REGISTER ||
        rule->cfa.source != abi->frame_pointer || frame_state_knows(state, abi->frame_pointer))
        return STEP_FAILED;
    int64_t lowest = 0;
    for (size_t i = 0; i < rule->count; i++)
        if (rule->registers[i].kind == RECOVER_AT_OFFSET && rule->registers[i].offset < lowest)
            lowest = rule->registers[i].offset;
    uint8_t prologue[ABI_PROLOGUE_SIZE] = {0};
    const uint64_t start = frame.info->function->start;
    const uint64_t size = frame.where.address - start;
    file_range_read(elf_range_at(binary_image(frame.where.module->binary), start), 0, prologue,
                    size < sizeof(prologue) ? size : sizeof(prologue));
    struct frame_state guess = *state;
    frame_state_set(&guess, abi->frame_pointer,
                    state->registers[abi->stack_pointer] + abi->local_size(prologue) -
                        (uint64_t)(lowest + rule->cfa.offset));
    return frame_step_by_rule(&guess, rule) == STEP_DONE
               ? adopt_if_plausible(walk, state, &guess, false)
               : STEP_FAILED;
}

/* Hand-written assembly and arm64's PLT are mostly leaves; JIT code keeps frame pointers. */
static enum step_result step_without_rule(const struct stack_walk *walk, struct frame_state *state,
                                          bool is_elf)
{
    struct frame_state guess = *state;
    if (is_elf && frame_step_from_leaf(&guess) == STEP_DONE &&
        adopt_if_plausible(walk, state, &guess, false))
        return STEP_DONE;
    guess = *state;
    if (frame_step_by_frame_pointer(&guess) == STEP_DONE &&
        adopt_if_plausible(walk, state, &guess, true))
        return STEP_DONE;
    guess = *state;
    return !is_elf && frame_step_from_leaf(&guess) == STEP_DONE
               ? adopt_if_plausible(walk, state, &guess, false)
               : STEP_FAILED;
}

static enum step_result step_by_runtime(struct stack_walk *walk, struct frame_state *state,
                                        struct user_frame frame)
{
    if (!walk->runtime || !walk->runtime->reader->step)
        return STEP_FAILED;
    const struct runtime_frame seen =
        walk_runtime_frame(walk, frame, frame_state_pc(state), !state->interrupted, state);
    return walk->runtime->reader->step(walk->runtime->state, &walk->stack, &seen, state);
}

static enum step_result step_out(struct stack_walk *walk, struct frame_state *state,
                                 struct user_frame frame)
{
    const enum step_result own = step_by_runtime(walk, state, frame);
    if (own != STEP_FAILED || walk->stack.truncated)
        return own;
    if (!frame.info)
        return step_without_rule(walk, state, false);
    if (frame.info->is_outermost || frame.info->starts_context)
        return STEP_OUTERMOST;
    if (frame.info->switches_stack)
        return STEP_FAILED;
    if (frame.info->is_sigreturn)
        return frame_step_from_signal(state);
    if (!frame.info->rule)
        return step_without_rule(walk, state, true);
    const enum step_result step = frame_step_by_rule(state, frame.info->rule);
    return step == STEP_FAILED ? step_by_prologue(walk, state, frame) : step;
}

/* Moves a guess up to the runtime's loop. Returns whether unwinding goes on from there to the
 * start of the stack, or to the end of the copy. Stale frames lead to neither. */
static bool leads_to_runtime(const struct stack_walk *walk, struct frame_state *guess)
{
    struct frame_state state = *guess;
    size_t inside = 0;
    for (size_t steps = 0; steps < STACK_MAX_FRAMES; steps++) {
        const struct user_frame frame = walk_look_up(walk, frame_state_pc(&state), true);
        if (!frame.info || !frame.info->rule || !frame.info->follows_call)
            return false;
        if (!inside)
            *guess = state;
        inside +=
            inside || text_starts_with(frame.info->function->name, walk->runtime->reader->marker);
        if (frame.info->is_outermost || frame.info->is_startup)
            return inside > 0;
        if (frame_step_by_rule(&state, frame.info->rule) != STEP_DONE &&
            step_by_prologue(walk, &state, frame) != STEP_DONE)
            return inside > 0 && state.registers[state.abi->stack_pointer] + LARGE_FRAME >
                                     state.memory_start + state.memory_size;
    }
    return inside > 0;
}

/* Hand-written code in an extension often cannot be unwound, which would lose all of the program's
 * own functions. So the stack is searched for a return address that leads to the interpreter. The
 * frames on the way may be stale and are left out, but they give back its registers. */
static bool resume_past_gap(struct stack_walk *walk, struct frame_state *state)
{
    if (!walk->runtime || !walk->runtime->reader->resumes_past_gaps)
        return false;
    const struct abi *abi = state->abi;
    uint64_t word = 0;
    /* With a link register, the return address is not where the caller's frame begins. */
    for (uint64_t at = state->registers[abi->stack_pointer];
         abi->link_register == NO_REGISTER && frame_state_read(state, at, &word);
         at += abi->word_size) {
        struct frame_state guess = *state;
        guess.known = 0;
        guess.interrupted = false;
        frame_state_set(&guess, abi->pc, word);
        frame_state_set(&guess, abi->stack_pointer, at + abi->word_size);
        if (!leads_to_runtime(walk, &guess))
            continue;
        runtime_add(&walk->stack, &registry_truncated(&walk->locator->registry)->public);
        *state = guess;
        return true;
    }
    return false;
}

void stack_copy_unwind(struct stack_walk *walk, const struct stack_capture *capture,
                       struct frame_state *state)
{
    /* A precise sample's address is a little behind the registers, which a runtime goes by. */
    if (!walk->runtime && !capture->in_kernel && capture->ip != frame_state_pc(state)) {
        walk_add_address(walk, capture->ip, false);
        const struct user_frame frame = walk_look_up(walk, frame_state_pc(state), false);
        const bool same_function =
            !frame.info || frame.info->function == walk->stack.frames[walk->stack.count - 1];
        if (same_function && step_out(walk, state, frame) != STEP_DONE)
            walk->stack.truncated = true;
    }
    /* A runtime that rewrites the stack afterwards must have seen every frame. */
    struct outer_frames *outer =
        walk->runtime && !walk->runtime->reader->finish ? &walk->cache->outer : NULL;
    if (outer)
        outer_frames_begin(outer, &walk->stack, state);
    /* A runtime may leave frames out, so the stack's own limit need not end the walk. */
    for (size_t steps = 0; !walk->stack.truncated; steps++) {
        if (outer && outer_frames_add(outer, &walk->stack, state))
            return;
        walk->stack.truncated = steps == MAX_STEPS;
        const struct user_frame frame = walk_add_state(walk, state);
        const enum step_result step =
            walk->stack.truncated ? STEP_OUTERMOST : step_out(walk, state, frame);
        if (step == STEP_FAILED && !walk->stack.truncated && resume_past_gap(walk, state))
            continue;
        if (step == STEP_FAILED && !walk->stack.truncated)
            go_past_copy(walk, capture, state, frame);
        /* Code that may be named later is noted anew for each sample. */
        if (step == STEP_OUTERMOST && outer && !walk->locator->unnamed.count)
            outer_frames_remember(outer, &walk->stack, state);
        if (step != STEP_DONE)
            return;
    }
}
