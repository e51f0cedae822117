/* How a gate learns whether a function without samples exists, since the model reads no files. */
#pragma once

#include "base/text/function_presence.h"
#include "model/snapshot.h"

struct function_finder {
    enum function_presence (*find)(const void *context, const struct module *module,
                                   const char *name, function_matcher *is_named);
    const void *context;
};
