/* Finds the files in which distributions ship symbols and DWARF apart from the code: under the
 * target's root, then under ours. A file is used only if its build-id or checksum matches. Each
 * function returns an image for the caller to close, or NULL. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/files/target_fs.h"

/* By build-id, then by .gnu_debuglink. `path` is the image's own. If `*rejected` is NULL, it is set
 * to the path of the first file that was there and would not do, for the caller to free. */
struct elf_image *debug_file_find(const struct elf_image *image, const char *path,
                                  const struct target_fs *fs, char **rejected);
/* The file of common DWARF that dwz leaves, named by .gnu_debugaltlink. */
struct elf_image *debug_file_find_shared(const struct elf_image *image, const char *path,
                                         const struct target_fs *fs);
/* That file's build-id, for the caller to free; NULL if it needs none. `image` may be NULL. */
char *debug_file_shared_id(const struct elf_image *image);
/* A .dwo or .dwp file. These have no build-id, so the caller checks the ids of the units. */
struct elf_image *debug_file_open_split(const struct target_fs *fs, const char *path);
/* MiniDebugInfo: the compressed symbol table in .gnu_debugdata. */
struct elf_image *debug_file_embedded(const struct elf_image *image);
/* Closes `fd`, which may be -1. */
struct elf_image *debug_file_open(int fd, const char *build_id);
