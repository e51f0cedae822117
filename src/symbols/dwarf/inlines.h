/* The functions that were inlined at an address of one module. Its DWARF loads on another thread,
 * and lookups wait for that only once, and briefly. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/files/target_fs.h"

enum {
    INLINES_MAX_DEPTH = 64,
    INLINES_MEMORY_LIMIT = 256 << 20, /* for all modules together */
};

struct inlines;

/* `image` may be NULL, and need not outlive the call. `in_use` is the size of all others; a module
 * that would pass the limit has no inlined frames. */
struct inlines *inlines_open(const struct elf_image *image, const struct target_fs *fs,
                             const char *path, uint64_t in_use);
/* These two accept NULL. */
void inlines_free(struct inlines *inlines);
uint64_t inlines_size(const struct inlines *inlines);

bool inlines_are_ready(struct inlines *inlines);
/* Once ready: fills `names`, outermost first and still mangled, and returns their number. */
size_t inlines_at(struct inlines *inlines, uint64_t address, const char *names[INLINES_MAX_DEPTH]);
