/* The memory of a Node 22 process, built by hand, for the V8 reader's tests and its fuzzer.
 *
 * Its script has `outer` on line 2 and `inner` on line 4. Both have bytecode. `outer` has `inner`
 * among its constants, and optimized code in which `inner` is inlined from FAKE_V8_INLINED_AT on.
 */
#pragma once

#include "symbols/runtimes/runtime_reader.h"

enum {
    FAKE_V8_BASE = 0x10000000,
    FAKE_V8_SIZE = 8192,
    FAKE_V8_INTERPRETER = 0x500000, /* an address in the runtime's file */
    FAKE_V8_INLINED_AT = 32,
    FAKE_V8_CODE_SIZE = 64,
};

/* Tagged pointers. */
struct fake_v8_function {
    uint64_t closure;
    uint64_t shared;
    uint64_t bytecode;
    uint64_t name;
};

struct fake_v8 {
    uint8_t bytes[FAKE_V8_SIZE];
    size_t used;
    bool ended; /* every read fails */
    struct fake_v8_function outer;
    struct fake_v8_function inner;
    uint64_t code_start;
    struct registry registry;
    struct runtime_file file;
    struct runtime_process process;
    void *reader; /* the reader's state, once it is open */
    const struct code_function *frames[STACK_MAX_FRAMES];
    struct stack_capture capture;
};

/* What a frame holds. */
struct fake_v8_frame {
    uint64_t pc;
    bool interrupted;
    uint64_t closure;
    uint64_t bytecode;
    uint32_t bytecode_offset;
    uint64_t caller_bytecode; /* in the frame above */
};

struct fake_v8 *fake_v8_create(void);
void fake_v8_destroy(struct fake_v8 *fake);
/* Changes an exported constant, such as "v8dbg_TaggedSize". */
void fake_v8_set(struct fake_v8 *fake, const char *symbol, int32_t value);
void fake_v8_write(struct fake_v8 *fake, uint64_t pointer, size_t index, uint64_t word);
bool fake_v8_open(struct fake_v8 *fake);
/* Has the reader name one frame, and step out of it. */
struct runtime_stack fake_v8_name(struct fake_v8 *fake, struct fake_v8_frame frame);
