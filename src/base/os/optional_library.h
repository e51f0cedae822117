/* The libraries that each serve one feature. Where one is missing, the Makefile builds its stand-in
 * from src/absent, and the feature and --doctor explain that with these words. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum optional_library {
    LIBRARY_CAPSTONE,
    LIBRARY_DEBUGINFOD,
    LIBRARY_EVENT,
    LIBRARY_IBERTY,
    LIBRARY_PFM,
    LIBRARY_TSM,
    LIBRARY_ZYDIS,
    OPTIONAL_LIBRARY_COUNT,
};

/* False, with what is lost and the remedy, if perftop was built without the library. */
bool optional_library_check(enum optional_library library, struct error *err);

/* The Makefile writes these: the names of the absent libraries up to a NULL, and whether this is
 * `make static`. */
extern const char *const absent_libraries[];
extern const bool linked_statically;
