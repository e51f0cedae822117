/* Where a function is defined. A zeroed one says that nothing is known. */
#pragma once

#include <stdint.h>

#include "base/measure/language.h"

struct function_source {
    char *file;
    uint32_t line;
    enum language language;
};
