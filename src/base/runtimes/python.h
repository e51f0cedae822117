/* What is known of CPython beyond its descriptor. */
#pragma once

#include <stdbool.h>

/* Whether a source file or an extension is part of the standard library. */
bool python_owns_path(const char *path);
