/* A thread's registers in one frame, over a copy of its stack. */
#pragma once

#include "symbols/unwind/abi.h"

struct frame_state {
    const struct abi *abi;
    uint64_t registers[CFI_REGISTERS + 1];
    uint64_t known;   /* a bit for each register */
    bool interrupted; /* the pc is the next instruction to run, and no return address */
    const uint8_t *memory;
    uint64_t memory_start;
    size_t memory_size;
};

static inline uint64_t frame_state_pc(const struct frame_state *state)
{
    return state->registers[state->abi->pc];
}

static inline bool frame_state_knows(const struct frame_state *state, uint64_t number)
{
    return number <= CFI_REGISTERS && state->known >> number & 1;
}

static inline void frame_state_set(struct frame_state *state, uint8_t number, uint64_t value)
{
    state->registers[number] = value;
    state->known |= UINT64_C(1) << number;
}

static inline bool frame_state_read(const struct frame_state *state, uint64_t address,
                                    uint64_t *out)
{
    const uint64_t at = address - state->memory_start;
    if (at >= state->memory_size || state->memory_size - at < state->abi->word_size)
        return false;
    *out = 0;
    if (state->abi->word_size == sizeof(uint64_t))
        memcpy(out, state->memory + at, sizeof(uint64_t));
    else
        memcpy(out, state->memory + at, sizeof(uint32_t));
    return true;
}
