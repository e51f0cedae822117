/* What the few instructions of HotSpot's prologues, epilogues and safepoint polls say about a frame
 * that was interrupted. Both instruction sets are always built, so that either can be tested. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum instruction_set {
    INSTRUCTIONS_X86_64,
    INSTRUCTIONS_ARM64,
};

enum {
    CODE_BEFORE = 64,
    CODE_AFTER = 32,
};

/* The code around an address, which is at bytes[CODE_BEFORE]. What is not the blob's is zero. */
struct code_window {
    enum instruction_set set;
    uint8_t bytes[CODE_BEFORE + CODE_AFTER];
};

/* How much of its frame a function has at one instruction. */
enum frame_extent {
    FRAME_WHOLE,
    FRAME_NONE,     /* it is as the call left it */
    FRAME_LINK,     /* just the return address and the caller's frame pointer */
    FRAME_RESERVED, /* it has its size, but the caller's registers are not yet stored in it */
};

enum frame_extent instructions_frame_extent(const struct code_window *code, bool in_prologue);
/* Where the direct call that returns to `pc` leads, or 0 if there is none. */
uint64_t instructions_callee(const struct code_window *code, uint64_t pc);
bool instructions_are_poll(const struct code_window *code);
