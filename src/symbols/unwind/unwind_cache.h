/* What the unwinder needs to know of an address in an ELF module, worked out once and cached.
 *
 * A walk holds entries while it looks up others, and a lookup may load a module again. So a module
 * only indexes its entries. The cache owns them, and frees them only between walks. */
#pragma once

#include "symbols/process/locator.h"
#include "symbols/unwind/abi.h"
#include "symbols/unwind/walk/outer_frames.h"

enum {
    UNWIND_CACHE_LIMIT = 1 << 16 /* entries, which take about 12 MB */
};

struct unwind_info {
    const struct code_function *function;
    struct cfi_rule *rule; /* NULL without unwind information */
    bool follows_call;     /* these two are set only for return addresses */
    bool is_sigreturn;
    bool is_outermost;
    bool starts_context;  /* outermost too, but only if a rule led here, and no guess */
    bool is_startup;      /* it is `main`, or what calls that or a thread's function */
    bool lacks_frame;     /* a chain of frame pointers is known to skip its caller */
    bool is_go;           /* it keeps a frame pointer, of which its rule says nothing */
    bool switches_stack;  /* only the frame pointer leads to its caller */
    bool inlines_pending; /* the debug information is still loading */
    uint8_t inlined_count;
    const struct code_function **inlined; /* innermost first */
};

struct unwind_cache {
    struct locator *locator;
    VEC(struct unwind_info *) entries;
    struct outer_frames outer;
};

/* For a return address, the entry describes the call before it. It is valid until the next clear.
 */
const struct unwind_info *unwind_cache_get(struct unwind_cache *cache, struct module_address where,
                                           bool is_return);
/* Frees every entry, so it must not be called during a walk. The cache can be used again. */
void unwind_cache_clear(struct unwind_cache *cache);
