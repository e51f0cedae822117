/* The parts of the interpreter in which a method's frame is not yet, or no longer, there. */
#pragma once

#include "symbols/runtimes/hotspot/vm/code_cache.h"

enum codelet_kind {
    CODELET_BODY,
    CODELET_ENTRY,  /* it builds the frame */
    CODELET_RETURN, /* it removes the frame */
};

/* A zeroed one is empty, and is filled when it is first asked. */
struct codelets {
    bool read;
    VEC(struct codelet {
        struct address_range code;
        enum codelet_kind kind;
    })
    notable;
};

enum codelet_kind codelet_kind_at(struct codelets *codelets, const struct vm *vm, uint64_t pc);
