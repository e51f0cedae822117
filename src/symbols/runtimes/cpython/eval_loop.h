/* What one call of the eval loop was running at the very moment of a sample.
 *
 * The loop keeps a pointer into the bytecode, and one to the frame, in registers or in its own part
 * of the C stack, all of which the sample holds. Which ones depends on the build and on the place
 * in the loop, so it is learned: a place earns points when it points into known bytecode, when that
 * moves, and when it agrees with the frame as it was read afterwards. */
#pragma once

#include "symbols/runtimes/cpython/python_history.h"

enum {
    EVAL_REGISTERS = 32,
    EVAL_SLOTS = 64,
    EVAL_PLACES = EVAL_REGISTERS + EVAL_SLOTS,
};

/* One native frame of _PyEval_EvalFrameDefault. */
struct eval_call {
    uint64_t site;                /* its return address in the file, or 0 if it was interrupted */
    uint64_t values[EVAL_PLACES]; /* registers, then words of the stack; 0 where unknown */
    uint64_t stack_start;         /* its part of the C stack; 0 where unknown */
    uint64_t stack_end;
    bool is_innermost;
};

/* Any field may be 0, if it is not known. */
struct eval_position {
    struct python_code *code;
    uint64_t frame;
    uint64_t instruction;
};

/* What was learned of one build. */
struct eval_scores;

struct eval_scores *eval_scores_create(void);
void eval_scores_free(struct eval_scores *scores);

/* `history` already holds `chain`. */
struct eval_position eval_locate(struct eval_scores *scores, struct python_frames *frames,
                                 const struct python_history *history,
                                 const struct python_chain *chain, const struct eval_call *call);
