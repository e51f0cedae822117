/* What one module's DWARF says of its functions: which were inlined at an address, and where each
 * is defined. It loads on another thread, and lookups wait for that only once, and briefly. */
#pragma once

#include "symbols/dwarf/dwarf_file.h"
#include "symbols/function_source.h"

enum {
    INLINES_MAX_DEPTH = 64,
    INLINES_MEMORY_LIMIT = 256 << 20, /* for all modules together */
};

struct inlined_function {
    char *name; /* still mangled */
    struct function_source source;
    const struct code_function *function; /* for the caller to fill in; NULL at first */
};

struct inlines;

/* `origin` need not outlive the call. `in_use` is the size of all others; a module that would pass
 * the limit has no inlined frames. */
struct inlines *inlines_open(const struct dwarf_origin *origin, uint64_t in_use, bool may_wait);
/* These two accept NULL. */
void inlines_free(struct inlines *inlines);
uint64_t inlines_size(const struct inlines *inlines);

void inlines_await(struct inlines *inlines);
bool inlines_are_ready(struct inlines *inlines);
/* The rest need it to be ready. This fills `found`, outermost first, and returns their number. */
size_t inlines_at(struct inlines *inlines, uint64_t address,
                  struct inlined_function *found[INLINES_MAX_DEPTH]);
/* Of the out-of-line function at an address. The caller frees its file. */
struct function_source inlines_source_at(struct inlines *inlines, uint64_t address);
