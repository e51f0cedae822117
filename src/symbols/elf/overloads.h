/* Which C++ names a file defines more than once, with different parameters. Those are shown with
 * their parameters, and the rest without. The choice depends only on the file, so it is the same
 * in every run. */
#pragma once

#include "base/map.h"
#include "symbols/elf/symbol_index.h"

/* A zeroed one has read nothing yet. */
struct overloads {
    bool loaded;
    struct map names; /* digests of mangled names without their parameters */
};

/* The first C++ name makes it read all the names in `table`, which must be the same each time. */
bool overloads_include(struct overloads *overloads, const struct symbol_index *table,
                       const char *mangled);
void overloads_free(struct overloads *overloads);
