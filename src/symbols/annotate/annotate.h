/* Builds one function's listing. It works on private copies of what it needs, and holds the
 * registry's lock only to take them, so lookups go on meanwhile. */
#pragma once

#include "symbols/registry.h"

struct listing *annotate_function(struct registry *registry, uint32_t id);
