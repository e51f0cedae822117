/* What the unwinder needs to know of one address in an ELF module, worked out once and cached. */
#pragma once

#include "symbols/dwarf/inlines.h"
#include "symbols/unwind/abi.h"

struct locator;
struct place;

struct code_site {
    const struct code_function *function;
    struct cfi_rule *rule; /* NULL without unwind information */
    bool follows_call;     /* these two are set only for return addresses */
    bool is_sigreturn;
    bool is_outermost;
    bool is_startup;      /* it is `main`, or what calls that or a thread's function */
    bool lacks_frame;     /* a chain of frame pointers is known to skip its caller */
    bool inlines_pending; /* the debug information is still loading */
    uint8_t inlined_count;
    const struct code_function **inlined; /* innermost first */
};

/* `is_return`: the place is a return address, so the site is that of the call before it. The site
 * is valid until the next call. */
const struct code_site *code_site_at(struct locator *locator, struct place place, bool is_return);

struct map;
void code_sites_free(struct map *sites);
