/* The kernel's tracepoints, from tracefs. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/os/dir_listing.h"
#include "events/machine.h"

/* 0 if tracefs can be read; else ENOENT or EACCES, and `err` says what mends it. */
int tracepoint_access(const struct machine *machine, struct error *err);

/* Finds "SYSTEM:NAME" in any letter case. Returns its own spelling for the caller to free, or
 * NULL. */
char *tracepoint_find(const struct machine *machine, const char *name, uint64_t *id);

/* Every "SYSTEM:NAME" that matches the shell pattern. */
void tracepoint_match(const struct machine *machine, const char *pattern, struct dir_listing *out);
