/* JavaScript functions in Node, by way of V8's frames. Every frame of V8's has a frame pointer.
 * Below that lies either a small number, which tells a kind of frame of V8's own, or a context, a
 * closure and, unless the code is optimized, the bytecode and the offset in it.
 *
 * The interpreter and the stubs get no frames, so their time is the running function's own. A
 * function that the compiler inlined is a frame like any other, so it has one row in every tier. */
#pragma once

#include "symbols/runtimes/runtime_reader.h"

extern const struct runtime_reader v8_reader;
