/* The binary behind a module of a run that is over. Only one with the recorded build-id is read. */
#pragma once

#include "base/text/function_presence.h"
#include "symbols/code.h"
#include "symbols/recorded_origin.h"

struct binary;
struct stat;

/* A build-id becomes part of paths and of URLs. */
bool recorded_is_build_id(const char *text);
/* NULL if none is found. `status` is that of its file. */
struct binary *recorded_binary_open(const struct code_module *module,
                                    const struct recorded_origin *origin, struct stat *status);
/* A binary that is not found has no function. For the kernel, the running one answers. */
enum function_presence recorded_binary_find_function(const struct code_module *module,
                                                     const struct recorded_origin *origin,
                                                     const char *name, function_matcher *is_named);
