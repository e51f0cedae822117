/* Finds the binaries of a run that is over, perhaps on another machine, by their build-ids: under
 * --symfs, at their own paths, in perf's cache and by debuginfod. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/files/target_fs.h"
#include "symbols/recorded_origin.h"

struct recorded_files;

struct recorded_files *recorded_files_create(const struct recorded_origin *origin);
/* NULL is fine. */
void recorded_files_destroy(struct recorded_files *files);

const struct recorded_origin *recorded_files_origin(const struct recorded_files *files);
/* The root that --symfs gives. Without that option, nothing can be opened under it. */
const struct target_fs *recorded_files_root(const struct recorded_files *files);
/* Whether the recording names another host; whether it names this one and its running kernel. */
bool recorded_elsewhere(const struct recorded_files *files);
bool recorded_on_this_kernel(const struct recorded_files *files);

/* Build-ids are hexadecimal. */
void recorded_files_note(struct recorded_files *files, const char *path, const char *build_id);
/* Empty if none was noted for the path, and NULL if several were. */
const char *recorded_files_build_id(const struct recorded_files *files, const char *path);

/* A descriptor of a binary with that build-id, or -1. It waits for a download. */
int recorded_files_find(const struct recorded_files *files, const char *path, const char *build_id);
/* Its debug file, from perf's cache or by debuginfod; or NULL. */
struct elf_image *recorded_files_find_debug(const struct recorded_files *files,
                                            const char *build_id);
/* A descriptor of an entry of perf's cache, such as "kallsyms"; or -1. */
int recorded_files_open_cached(const struct recorded_files *files, const char *build_id,
                               const char *entry);
