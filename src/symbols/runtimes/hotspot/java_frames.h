/* Names one frame of the JVM's generated code, and finds its caller. No frame pointers are needed:
 * a compiled frame has a known size, and an interpreted one keeps its own pointer. */
#pragma once

#include "symbols/runtimes/hotspot/scopes.h"
#include "symbols/runtimes/hotspot/vm/codelets.h"

struct frame_reader {
    struct site_reader sites;
    struct codelets codelets;
    uint64_t call_stub_return; /* where Java code returns to the JVM's own */
};

enum frame_result {
    FRAME_UNVERIFIED, /* nothing was added */
    FRAME_NAMED,      /* but its caller was not found */
    FRAME_LEFT,       /* `caller` is set */
};

/* Adds the frame's functions. A caller is accepted only at an address that a call returns to. */
enum frame_result java_frame_read(struct frame_reader *reader, struct runtime_stack *stack,
                                  const struct runtime_frame *frame, struct frame_state *caller);
