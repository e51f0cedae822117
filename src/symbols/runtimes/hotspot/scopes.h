/* What is known of one address in a blob: the methods that were inlined there, and its frame. */
#pragma once

#include "symbols/runtimes/hotspot/instructions.h"
#include "symbols/runtimes/hotspot/vm/code_cache.h"
#include "symbols/runtimes/hotspot/vm/methods.h"

enum {
    SCOPES_MAX = 64
};

struct code_site {
    bool follows_call;        /* for a return address: whether it can be one */
    uint64_t callee;          /* and where the call leads, if it is direct */
    enum frame_extent extent; /* for an interrupted one */
    uint32_t line;            /* in the innermost function, or 0 */
    bool coarse;              /* it may belong to a method that was inlined in the innermost one */
    size_t count;             /* at least 1 */
    const struct code_function *functions[]; /* innermost first; all but the last are inlined */
};

struct site_reader {
    const struct vm *vm;
    const struct abi *abi;
    struct code_cache *code;
    struct method_cache *methods;
};

/* NULL if the blob's method cannot be read. The result lasts as long as the blob.
 *
 * Scopes are exact at calls. Between calls and safepoints the JVM records none, unless it runs with
 * DebugNonSafepoints. Such an address gets the scopes of the safepoint that ends its loop, or else
 * those that the records on both sides of it share. */
const struct code_site *site_at_address(const struct site_reader *reader, struct code_blob *blob,
                                        uint64_t pc, bool is_return);
