/* The calls that have been seen in whole chains. By the time a sample is read, its function may
 * have returned; the frame's address and code then tell which of those calls it was. */
#pragma once

#include "symbols/runtimes/cpython/python_frames.h"

enum {
    PYTHON_MAX_CALLS = 1 << 17
};

/* The latest call that put some code's frame at some address. */
struct python_call {
    uint64_t caller_address;
    struct python_code *caller; /* NULL for a thread's first function */
    bool is_entry;
    uint64_t since_ns;
};

/* A zeroed one is empty. */
struct python_history {
    struct map by_frame; /* to an index in `calls`, counted from 1 */
    VEC(struct python_call) calls;
    struct map callees; /* by a frame's address, to the last call that it was seen to make */
    struct map pairs;   /* of a caller and its callee, at any address */
};

void python_history_clear(struct python_history *history);
/* Also sets `since_ns` in the chain, which was read at `now_ns`. */
void python_history_add(struct python_history *history, struct python_chain *chain,
                        uint64_t now_ns);
/* Valid until the next addition. NULL if no such frame was seen. */
const struct python_call *python_history_find(const struct python_history *history,
                                              uint64_t address, const struct python_code *code);
/* Whether `caller` was seen to call `callee` directly, or else uses its name. */
bool python_history_allows(struct python_history *history, struct python_codes *codes,
                           const struct python_code *caller, const struct python_code *callee);
