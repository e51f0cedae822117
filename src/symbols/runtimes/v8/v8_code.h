/* What a frame runs: machine code, bytecode or a built-in function, and whose it is.
 *
 * A sample is read after it was taken, and by then the collector may have moved the closure that
 * its frame holds. Code and bytecode move far less often, so they are the keys. An entry is checked
 * against the process again once it is V8_TRUST_MS old, and outlives the process. */
#pragma once

#include "symbols/runtimes/v8/v8_bytecode.h"
#include "symbols/runtimes/v8/v8_functions.h"
#include "symbols/runtimes/v8/v8_positions.h"

enum {
    V8_TRUST_MS = 50,
    V8_MAX_CACHE_BYTES = 64 << 20,
};

enum v8_body_kind {
    V8_BODY_FUNCTION, /* bytecode, or a function as such */
    V8_BODY_BASELINE,
    V8_BODY_OPTIMIZED,
    V8_BODY_REGEXP,
    V8_BODY_STUB,
};

struct v8_inlining {
    struct v8_function function;
    uint32_t caller; /* an earlier inlining, plus one; or 0 */
};

struct v8_body {
    enum v8_body_kind kind;
    uint64_t start;    /* of the machine code */
    uint64_t size;     /* of that, or of the bytecode */
    uint64_t shared;   /* the SharedFunctionInfo, or 0 while `function` is not known */
    uint64_t bytecode; /* that baseline code was made from */
    struct v8_function function;
    struct v8_positions positions;
    VEC(struct v8_inlining) inlinings;
    /* It stands for as long as these bytes stay the same. */
    uint64_t witness;
    size_t witness_size;
    uint64_t digest;
    uint64_t checked_ns;
};

struct v8_code_entry {
    uint64_t start;
    struct v8_body *body;
};

/* One with only `heap` set is empty. */
struct v8_code {
    struct v8_heap heap;
    struct v8_scripts scripts;
    VEC(struct v8_code_entry) compiled; /* sorted and disjoint */
    struct map functions;               /* by bytecode, or by SharedFunctionInfo */
    struct map barren;   /* a block of addresses, to the last in it that no code object precedes */
    struct map searched; /* the bytecode whose function was searched for in this interval */
    size_t bytes;
    uint64_t now_ns;
};

/* Before each stack. Bodies are valid until the next lookup of their kind. */
void v8_code_begin(struct v8_code *code, uint64_t now_ns);
/* Once an interval. */
void v8_code_refresh(struct v8_code *code);
void v8_code_clear(struct v8_code *code);

/* Each of these may return NULL. `closure` is the one in the frame, or 0. */

/* The code object that holds an address in executable memory. */
struct v8_body *v8_code_at(struct v8_code *code, uint64_t pc, uint64_t closure);
/* The same for any word, among the code that was found before. */
struct v8_body *v8_code_known_at(struct v8_code *code, uint64_t word);
/* The closure counts only if its function has this bytecode. */
const struct v8_body *v8_code_of_bytecode(struct v8_code *code, uint64_t bytecode,
                                          uint64_t closure);
/* For bytecode whose closure is gone. Each is searched for once in an interval. */
const struct v8_body *v8_code_search(struct v8_code *code, uint64_t bytecode,
                                     const struct v8_callers *callers);
const struct v8_body *v8_code_of_closure(struct v8_code *code, uint64_t closure);
/* Whether a closure's function has this bytecode now. */
bool v8_closure_runs(struct v8_code *code, uint64_t closure, uint64_t bytecode);
