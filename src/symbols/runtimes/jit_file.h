/* Follows a process's /tmp/perf-PID.map as it appears, grows and is rewritten. Anyone can create
 * that name, so the file counts only if it is a plain file of the process's user or of root, and
 * was written since the process started. */
#pragma once

#include <sys/types.h>

#include "symbols/files/target_fs.h"
#include "symbols/runtimes/jit_map.h"

struct jit_file;

/* Notes who the process is, if it still exists. No file is opened yet. */
struct jit_file *jit_file_create(pid_t pid);
/* Nothing shows which run a map is from, so only one under `root` counts, whoever owns it. */
struct jit_file *jit_file_create_recorded(const struct target_fs *root, pid_t pid);
void jit_file_free(struct jit_file *file);

/* The process has mapped a jitdump, which is followed too. */
void jit_file_add_dump(struct jit_file *file, const char *path);

/* Makes the next lookup check the file, however recently that was done. */
void jit_file_expire(struct jit_file *file);
bool jit_file_find(struct jit_file *file, uint64_t address, struct jit_symbol *out);
/* Whether the last check found a file and did not trust it. */
bool jit_file_was_refused(const struct jit_file *file);
/* Whether it has a part of a long file yet to read. */
bool jit_file_is_behind(const struct jit_file *file);
/* Checks the files now, and reads them to their ends if this is the last time. Returns a number
 * that rises whenever the names change. */
uint64_t jit_file_update(struct jit_file *file, bool is_last);
