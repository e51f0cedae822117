/* C++, Rust and D names, spelled as perf spells them: without parameters or hashes. */
#pragma once

#include "base/measure/language.h"

/* The caller frees it. A name that is not mangled, or is malformed, comes back unchanged. */
char *demangle(const char *name);
/* The same, with a C++ function's parameters and qualifiers. */
char *demangle_with_parameters(const char *name);
/* The language whose compiler makes such a name, if the name tells. */
enum language mangled_language(const char *name);
