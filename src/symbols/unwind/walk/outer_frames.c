#include "symbols/unwind/walk/outer_frames.h"

#include <sys/param.h>

#include "base/os/clock.h"

enum {
    LARGE_BLOCK = 4096, /* stacks are compared from the outside in, in ever smaller blocks */
    SMALL_BLOCK = 64,
    BLOCK_DIVISOR = 8,
    BELOW_FRAME = 64, /* a runtime's reader may look at the slots that a larger frame would have */
};

/* Returns UINT64_MAX if the copy does not reach as far as the remembered one. */
static uint64_t find_same_from(const struct remembered_walk *last, const struct frame_state *state)
{
    const uint64_t lowest = MAX(last->memory_start, state->memory_start);
    uint64_t from = last->memory_start + last->memory.count;
    if (from <= lowest || from - state->memory_start > state->memory_size)
        return UINT64_MAX;
    for (size_t block = LARGE_BLOCK; block >= SMALL_BLOCK; block /= BLOCK_DIVISOR)
        while (from - lowest >= block &&
               memcmp(last->memory.items + (from - block - last->memory_start),
                      state->memory + (from - block - state->memory_start), block) == 0)
            from -= block;
    return from;
}

void outer_frames_begin(struct outer_frames *outer, const struct runtime_stack *stack,
                        const struct frame_state *state)
{
    const struct stack_capture *capture = stack->capture;
    struct remembered_walk *last = &outer->threads[(uint32_t)capture->tid % OUTER_FRAMES_THREADS];
    const bool recent =
        last->tid == capture->tid && capture->time_ns - last->time_ns < OUTER_FRAMES_MS * NS_PER_MS;
    outer->last = last;
    outer->steps.count = outer->next_step = 0;
    outer->same_from = recent ? find_same_from(last, state) : UINT64_MAX;
}

static uint64_t hash_registers(const struct frame_state *state)
{
    uint64_t hash = hash_number(state->known);
    for (uint64_t left = state->known; left; left &= left - 1)
        hash = hash_number(hash ^ state->registers[__builtin_ctzll(left)]);
    return hash;
}

static const struct walk_step *find_step(struct outer_frames *outer, struct walk_step step)
{
    if (step.stack_pointer < BELOW_FRAME || step.stack_pointer - BELOW_FRAME < outer->same_from)
        return NULL;
    for (; outer->next_step < outer->last->steps.count; outer->next_step++) {
        const struct walk_step *old = &outer->last->steps.items[outer->next_step];
        if (old->stack_pointer >= step.stack_pointer)
            return old->registers == step.registers ? old : NULL;
    }
    return NULL;
}

bool outer_frames_add(struct outer_frames *outer, struct runtime_stack *stack,
                      const struct frame_state *state)
{
    /* The innermost function also gives the sample its line. */
    if (state->interrupted || !stack->count)
        return false;
    const struct walk_step step = {state->registers[state->abi->stack_pointer],
                                   hash_registers(state), stack->count};
    const struct walk_step *old = find_step(outer, step);
    if (!old) {
        vec_push(&outer->steps, step);
        return false;
    }
    for (size_t i = old->frames; i < outer->last->frames.count; i++)
        runtime_add(stack, outer->last->frames.items[i]);
    return true;
}

void outer_frames_remember(struct outer_frames *outer, const struct runtime_stack *stack,
                           const struct frame_state *state)
{
    struct remembered_walk *last = outer->last;
    const uint64_t size = state->registers[state->abi->stack_pointer] - state->memory_start;
    if (!outer->steps.count || size > state->memory_size || stack->truncated || stack->unverified)
        return;
    last->tid = stack->capture->tid;
    last->time_ns = stack->capture->time_ns;
    last->memory_start = state->memory_start;
    last->steps.count = last->frames.count = 0;
    vec_each (step, &outer->steps)
        vec_push(&last->steps, *step);
    for (size_t i = 0; i < stack->count; i++)
        vec_push(&last->frames, stack->frames[i]);
    vec_reserve(&last->memory, size + 1);
    memcpy(last->memory.items, state->memory, size);
    last->memory.count = size;
}

void outer_frames_free(struct outer_frames *outer)
{
    for (size_t i = 0; i < OUTER_FRAMES_THREADS; i++) {
        vec_free(&outer->threads[i].steps);
        vec_free(&outer->threads[i].frames);
        vec_free(&outer->threads[i].memory);
    }
    vec_free(&outer->steps);
}
