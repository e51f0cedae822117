/* GCC's demanglers, with bounds on their output and their stack. The library is optional. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* A C++ or Rust name, for the caller to free. On failure the buffer is empty, and holds nothing. */
struct buffer libiberty_demangle(const char *name, bool parameters);
/* The caller frees it. NULL on failure. */
char *libiberty_demangle_d(const char *name);
