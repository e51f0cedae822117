/* Tells the stacks of an event loop's callbacks: Node's, and asyncio's. */
#pragma once

#include "model/snapshot.h"

/* Whether nothing else on the thread's loop can run until the stack's script function returns. */
bool stack_is_in_callback(const struct snapshot *snapshot, uint32_t stack);
