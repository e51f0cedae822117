/* Finds the installed perf, and asks it things. */
#pragma once

#include "base/buffer.h"

/* The first perf in PATH, with `root` before each folder, for the caller to free; or NULL. */
char *perf_program_find(const char *root);

/* Adds the text of `perf list --details`. Returns NULL, or what went wrong. */
const char *perf_program_list(const char *program, struct buffer *out);

/* What perf would ask the kernel for, as "config=N,config1=N", for the caller to free; or NULL. */
char *perf_program_encode(const char *program, const char *pmu, const char *event);
