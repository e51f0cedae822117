/* CPython 3.9 to 3.14. python_stack.h tells how its stacks are put together. */
#pragma once

#include "symbols/runtimes/runtime_reader.h"

extern const struct runtime_reader cpython_reader;
