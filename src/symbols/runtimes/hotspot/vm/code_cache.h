/* From an address in the JVM's generated code to the blob that holds it. */
#pragma once

#include "symbols/runtimes/hotspot/vm/vm_structs.h"

enum {
    CODE_HEAPS_MAX = 8
};

enum blob_kind {
    BLOB_METHOD, /* a compiled method, or the wrapper of a native one */
    BLOB_INTERPRETER,
    BLOB_DISPATCH, /* it passes a call on, and makes no frame */
    BLOB_STUB,
};

struct address_range {
    uint64_t start;
    uint64_t size;
};

struct code_blob {
    enum blob_kind kind;
    uint64_t start; /* of its header */
    struct address_range code;
    uint64_t frame_size;     /* in bytes, with the return address; 0 if it is not fixed */
    uint64_t frame_complete; /* the address at which the prologue ends */
    char name[64];
    struct map sites; /* for scopes.c: an address, to one block that the blob frees */

    /* The rest is for a method. */
    uint64_t method;
    uint64_t stubs;             /* where the code that runs in no frame of its own starts */
    uint64_t deopt_handlers[2]; /* a deoptimised frame returns to one of these */
    uint64_t original_pc;       /* and keeps its true address this far above its stack pointer */
    struct address_range pc_descs;
    struct address_range scopes;
    uint64_t metadata;
    /* These two are for scopes.c. The blob frees the copy. */
    uint8_t *pc_desc_copy;
    bool has_inlined;

    uint64_t identity;
    uint64_t epoch;
};

struct code_cache {
    struct code_heap {
        struct address_range memory;
        uint64_t segment_map;
        unsigned segment_shift;
    } heaps[CODE_HEAPS_MAX];
    size_t heap_count;
    struct map blob_starts; /* by the address of a segment */
    struct map blobs;       /* by their starts */
    size_t bytes;
};

static inline bool range_holds(struct address_range range, uint64_t address)
{
    return address - range.start < range.size;
}

/* `cache` starts zeroed. False if the heaps make no sense. */
bool code_cache_open(struct code_cache *cache, const struct vm *vm);
bool code_cache_holds(const struct code_cache *cache, uint64_t address);
/* NULL if no valid blob has code there. The result lasts until the next call. Code is freed and its
 * place used again, so a known blob is checked once an epoch, or at once with `check`. */
struct code_blob *code_cache_find(struct code_cache *cache, const struct vm *vm, uint64_t address,
                                  bool check);
/* Forgets the blobs, and keeps the heaps. */
void code_cache_clear(struct code_cache *cache);
