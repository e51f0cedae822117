/* Remembers a thread's last walk, so that the next need not unwind its outer frames again.
 *
 * Unwinding depends only on the registers and on the stack above them. So once a walk has the
 * registers of a remembered step, and the stack from there on is the same byte for byte, the rest
 * is the same too. Code can change, so a walk is remembered for only OUTER_FRAMES_MS. */
#pragma once

#include "base/vec.h"
#include "symbols/runtimes/runtime_reader.h"

enum {
    OUTER_FRAMES_MS = 100,
    OUTER_FRAMES_THREADS = 16,
};

struct walk_step {
    uint64_t stack_pointer;
    uint64_t registers; /* their hash */
    size_t frames;      /* how many had been added before it */
};

struct remembered_walk {
    pid_t tid;
    uint64_t time_ns;
    VEC(struct walk_step) steps;
    VEC(const struct code_function *) frames;
    VEC(uint8_t) memory; /* up to the outermost frame */
    uint64_t memory_start;
};

/* A zeroed one is empty. */
struct outer_frames {
    struct remembered_walk threads[OUTER_FRAMES_THREADS];
    /* Of the walk in progress. */
    struct remembered_walk *last;
    VEC(struct walk_step) steps;
    uint64_t same_from; /* the lowest address from which its stack is that of `last` */
    size_t next_step;
};

/* Before a walk, with the sample's own registers. */
void outer_frames_begin(struct outer_frames *outer, const struct runtime_stack *stack,
                        const struct frame_state *state);
/* Before each frame. Returns true if it has added that frame and all of its callers. */
bool outer_frames_add(struct outer_frames *outer, struct runtime_stack *stack,
                      const struct frame_state *state);
/* After a walk that reached the outermost frame, which `state` is in. */
void outer_frames_remember(struct outer_frames *outer, const struct runtime_stack *stack,
                           const struct frame_state *state);
void outer_frames_free(struct outer_frames *outer);
