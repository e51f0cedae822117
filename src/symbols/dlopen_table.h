/* Libraries that are loaded only when needed. Linked in, capstone would cost every run 77,000
 * relocations, and libdebuginfod would bring curl and some thirty libraries more. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct dlopen_symbol {
    const char *name;
    void *pointer; /* to the function pointer that receives it */
};

/* False unless all were found. The library stays loaded. */
bool dlopen_table_load(const char *name, const struct dlopen_symbol *functions, size_t count);
