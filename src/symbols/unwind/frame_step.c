#include "symbols/unwind/frame_step.h"

#include "base/alloc.h"
#include "symbols/unwind/cfi_expression.h"

bool frame_step_start(struct frame_state *state, const struct stack_capture *capture)
{
    const struct abi *abi = abi_of(capture->abi_32);
    if (!abi || !capture->registers)
        return false;
    *state = (struct frame_state){.abi = abi,
                                  .interrupted = true,
                                  .memory = capture->memory,
                                  .memory_size = capture->memory_size};
    const uint64_t *value = capture->registers;
    for (size_t i = 0; i < abi->perf_count; i++) {
        if (!(capture->register_mask >> i & 1))
            continue;
        if (abi->from_perf[i] != NO_REGISTER)
            frame_state_set(state, abi->from_perf[i], capture->abi_32 ? (uint32_t)*value : *value);
        value++;
    }
    state->memory_start = state->registers[abi->stack_pointer];
    return frame_state_knows(state, abi->pc) && frame_state_knows(state, abi->stack_pointer);
}

/* `cfa` is NULL while the CFA itself is being recovered. */
static bool recover(const struct frame_state *state, const struct cfi_rule *rule,
                    const struct recovery *how, const uint64_t *cfa, uint64_t *out)
{
    const uint64_t offset = (uint64_t)(int64_t)how->offset;
    switch ((enum recovery_kind)how->kind) {
    case RECOVER_AT_OFFSET:
        return cfa && frame_state_read(state, *cfa + offset, out);
    case RECOVER_OFFSET:
        *out = cfa ? *cfa + offset : 0;
        return cfa != NULL;
    case RECOVER_REGISTER:
        *out = state->registers[how->source] + offset;
        return how->source < CFI_REGISTERS && frame_state_knows(state, how->source);
    case RECOVER_AT_EXPRESSION:
    case RECOVER_EXPRESSION:
        return cfi_expression_evaluate(
                   cursor_over((const char *)rule + offset, how->expression_size), state, cfa,
                   out) &&
               (how->kind == RECOVER_EXPRESSION || frame_state_read(state, *out, out));
    case RECOVER_SAME:
    case RECOVER_UNDEFINED:
        break;
    }
    return false;
}

/* After an epilogue's pop, compilers leave the rule pointing below the stack pointer, where the
 * copy does not reach; but the register has its old value back. */
static bool was_popped(const struct frame_state *state, const struct recovery *how, uint64_t cfa)
{
    return state->interrupted && how->kind == RECOVER_AT_OFFSET &&
           cfa + (uint64_t)(int64_t)how->offset < state->registers[state->abi->stack_pointer];
}

/* Stacks grow down, and only an interrupted function can be without a frame, so every walk ends. */
static enum step_result enter_caller(struct frame_state *state, struct frame_state *caller,
                                     uint64_t pc, bool through_signal)
{
    const uint8_t pointer = state->abi->stack_pointer;
    if (!pc)
        return STEP_OUTERMOST;
    if (!through_signal &&
        caller->registers[pointer] < state->registers[pointer] + !state->interrupted)
        return STEP_FAILED;
    frame_state_set(caller, state->abi->pc, abi_strip(pc));
    caller->interrupted = through_signal;
    *state = *caller;
    return STEP_DONE;
}

/* Nearly every rule finds the CFA from a register, and what was saved at offsets from the CFA. Such
 * a step needs no second copy of the registers. False, with nothing changed, for any other. */
static bool step_in_place(struct frame_state *state, const struct cfi_rule *rule)
{
    const uint8_t pointer = state->abi->stack_pointer;
    uint64_t values[CFI_REGISTERS + 1];
    uint64_t cfa = 0;
    uint64_t pc = 0;
    if (rule->is_signal_frame || rule->count > COUNT_OF(values) ||
        !recover(state, rule, &rule->cfa, NULL, &cfa) || cfa <= state->registers[pointer])
        return false;
    for (size_t i = 0; i < rule->count; i++) {
        const struct recovery *how = &rule->registers[i];
        if (how->kind != RECOVER_AT_OFFSET || how->target == pointer ||
            !frame_state_read(state, cfa + (uint64_t)(int64_t)how->offset, &values[i]))
            return false;
        pc = how->target == rule->return_register ? values[i] : pc;
    }
    if (!pc)
        return false;
    for (size_t i = 0; i < rule->count; i++)
        frame_state_set(state, rule->registers[i].target, values[i]);
    frame_state_set(state, pointer, cfa);
    frame_state_set(state, state->abi->pc, abi_strip(pc));
    state->interrupted = false;
    return true;
}

/* On arm64 the saved frame pointer may lie anywhere in a frame, so a step by it, which also forgets
 * the link register, gives too low a stack pointer. The caller's own rule tells the true one. */
static void correct_stack_pointer(struct frame_state *state, const struct cfi_rule *rule)
{
    const struct abi *abi = state->abi;
    if (abi->link_register == NO_REGISTER || frame_state_knows(state, abi->link_register) ||
        !frame_state_knows(state, abi->frame_pointer) || rule->cfa.kind != RECOVER_REGISTER ||
        rule->cfa.source != abi->stack_pointer)
        return;
    for (size_t i = 0; i < rule->count; i++) {
        const struct recovery *how = &rule->registers[i];
        const uint64_t pointer = state->registers[abi->frame_pointer] -
                                 (uint64_t)((int64_t)how->offset + rule->cfa.offset);
        if (how->target == abi->frame_pointer && how->kind == RECOVER_AT_OFFSET &&
            pointer > state->registers[abi->stack_pointer])
            frame_state_set(state, abi->stack_pointer, pointer);
    }
}

enum step_result frame_step_by_rule(struct frame_state *state, const struct cfi_rule *rule)
{
    correct_stack_pointer(state, rule);
    if (step_in_place(state, rule))
        return STEP_DONE;
    uint64_t cfa = 0;
    const bool has_cfa = recover(state, rule, &rule->cfa, NULL, &cfa);
    struct frame_state caller = *state;
    frame_state_set(&caller, state->abi->stack_pointer, cfa);
    bool has_return = state->interrupted && rule->return_register != state->abi->pc;
    for (size_t i = 0; i < rule->count; i++) {
        const struct recovery *how = &rule->registers[i];
        uint64_t value = 0;
        if (how->target == rule->return_register && how->kind == RECOVER_UNDEFINED)
            return STEP_OUTERMOST;
        const bool recovered = recover(state, rule, how, &cfa, &value);
        if (recovered)
            frame_state_set(&caller, how->target, value);
        else if (how->target == state->abi->pc || !was_popped(state, how, cfa))
            caller.known &= ~(UINT64_C(1) << how->target);
        has_return |= recovered && how->target == rule->return_register;
    }
    if (!has_cfa || !has_return || !frame_state_knows(&caller, rule->return_register))
        return STEP_FAILED;
    return enter_caller(state, &caller, caller.registers[rule->return_register],
                        rule->is_signal_frame);
}

enum step_result frame_step_by_frame_pointer(struct frame_state *state)
{
    const struct abi *abi = state->abi;
    const uint64_t frame = state->registers[abi->frame_pointer];
    uint64_t next = 0;
    uint64_t pc = 0;
    if (!frame_state_knows(state, abi->frame_pointer) || frame % abi->word_size ||
        !frame_state_read(state, frame, &next) ||
        !frame_state_read(state, frame + abi->word_size, &pc) || !pc)
        return STEP_FAILED;
    struct frame_state caller = *state;
    caller.known = 0;
    frame_state_set(&caller, abi->frame_pointer, next);
    frame_state_set(&caller, abi->stack_pointer, frame + 2 * abi->word_size);
    return enter_caller(state, &caller, pc, false);
}

enum step_result frame_step_from_leaf(struct frame_state *state)
{
    const struct abi *abi = state->abi;
    struct frame_state caller = *state;
    uint64_t pc = 0;
    if (abi->link_register == NO_REGISTER) {
        frame_state_read(state, state->registers[abi->stack_pointer], &pc);
        caller.registers[abi->stack_pointer] += abi->word_size;
    } else if (frame_state_knows(state, abi->link_register)) {
        pc = state->registers[abi->link_register];
    }
    return pc && state->interrupted ? enter_caller(state, &caller, pc, false) : STEP_FAILED;
}

enum step_result frame_step_from_signal(struct frame_state *state)
{
    const struct abi *abi = state->abi;
    const uint64_t context = state->registers[abi->stack_pointer] + abi->context_offset;
    struct frame_state caller = *state;
    for (size_t i = 0; i < abi->context_count; i++) {
        uint64_t value = 0;
        if (!frame_state_read(state, context + i * abi->word_size, &value))
            return STEP_FAILED;
        frame_state_set(&caller, abi->context[i], value);
    }
    return enter_caller(state, &caller, frame_state_pc(&caller), true);
}
