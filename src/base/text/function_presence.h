/* What a binary has under a function's name. A later answer overrules an earlier one. */
#pragma once

#include <stdbool.h>

enum function_presence {
    FUNCTION_ABSENT,
    FUNCTION_DEFINED,
    FUNCTION_INDIRECT, /* an ifunc, whose work has the name of the function that it selects */
};

/* Whether a function's shown name is the one that was asked for. */
typedef bool function_matcher(const char *function, const char *name);
