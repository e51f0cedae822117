/* Adds source lines to a listing, from DWARF's or Go's line table and the files that it names.
 * Those paths come from the target, so a file is read only under its root and only if its user may
 * read it. */
#pragma once

#include "base/measure/listing.h"
#include "symbols/elf/binary.h"
#include "symbols/files/target_fs.h"

struct source_lines;

/* NULL if `binary` is NULL or has no lines. `built` is when the program was written, in seconds
 * since 1970, or 0. The others are borrowed. */
struct source_lines *source_lines_open(struct binary *binary, const char *path,
                                       const struct target_fs *fs, int64_t built);
void source_lines_close(struct source_lines *source);

/* Adds the line of the instruction at `address`, unless it is the line that was added last. Inlined
 * code counts under the function's own line that called it; the result is then the "file:line" that
 * it came from, for the caller to free, and otherwise NULL. */
char *source_lines_add(struct source_lines *source, struct listing *listing, uint64_t address);
/* What was wrong with the lines added, for the caller to free, or NULL. */
char *source_lines_note(const struct source_lines *source);
