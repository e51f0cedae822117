#include "symbols/runtimes/hotspot/vm/code_cache.h"

#include <string.h>
#include <sys/param.h>

#include "base/runtimes/runtime.h"

enum {
    MIN_SEGMENT_SHIFT = 4,
    MAX_SEGMENT_SHIFT = 12,
    FREE_SEGMENT = 0xff,
    MAP_WINDOW = 1024,
    MAX_MAP_WINDOWS = 64,
    MAX_BLOB_SIZE = 64 << 20,
    MAX_FRAME_WORDS = 1 << 16,
    SEPARATE_DATA_JDK = 23, /* debug information left the blob, and addresses became offsets */
    MUTABLE_DATA_JDK = 25,  /* so did metadata */
};

bool code_cache_open(struct code_cache *cache, const struct vm *vm)
{
    const uint64_t *at = vm->layout->at;
    const uint64_t array = vm_read_static(vm, VM_CODE_HEAPS, 8);
    const uint64_t count = vm_read_field(vm, array, VM_ARRAY_LENGTH, 4);
    const uint64_t data = vm_read_field(vm, array, VM_ARRAY_DATA, 8);
    for (size_t i = 0; i < count && i < CODE_HEAPS_MAX; i++) {
        const uint64_t heap = remote_word(&vm->process->memory, data + 8 * i);
        const uint64_t low = vm_read_field(vm, heap + at[VM_HEAP_MEMORY], VM_SPACE_LOW, 8);
        const uint64_t high = vm_read_field(vm, heap + at[VM_HEAP_MEMORY], VM_SPACE_HIGH, 8);
        const uint64_t shift = vm_read_field(vm, heap, VM_HEAP_SEGMENT_SHIFT, 4);
        if (!low || high <= low || shift < MIN_SEGMENT_SHIFT || shift > MAX_SEGMENT_SHIFT)
            return false;
        cache->heaps[cache->heap_count++] = (struct code_heap){
            .memory = {low, high - low},
            .segment_map = vm_read_field(vm, heap + at[VM_HEAP_SEGMENT_MAP], VM_SPACE_LOW, 8),
            .segment_shift = (unsigned)shift};
    }
    return count && count == cache->heap_count;
}

static const struct code_heap *heap_of(const struct code_cache *cache, uint64_t address)
{
    for (size_t i = 0; i < cache->heap_count; i++)
        if (range_holds(cache->heaps[i].memory, address))
            return &cache->heaps[i];
    return NULL;
}

bool code_cache_holds(const struct code_cache *cache, uint64_t address)
{
    return heap_of(cache, address) != NULL;
}

/* Each byte of the map says how many segments to go back, and 0 marks the first of a block. */
static uint64_t find_start(const struct code_heap *heap, const struct vm *vm, uint64_t address)
{
    uint64_t segment = (address - heap->memory.start) >> heap->segment_shift;
    for (size_t windows = 0; windows < MAX_MAP_WINDOWS; windows++) {
        uint8_t map[MAP_WINDOW];
        const uint64_t first = segment - MIN(segment, MAP_WINDOW - 1);
        if (!remote_read(&vm->process->memory, heap->segment_map + first, map, segment - first + 1))
            return 0;
        while (segment >= first) {
            const uint8_t hop = map[segment - first];
            if (hop == FREE_SEGMENT || hop > segment)
                return 0;
            if (!hop)
                return heap->memory.start + (segment << heap->segment_shift) +
                       vm->layout->at[VM_BLOCK_SIZEOF];
            segment -= hop;
        }
    }
    return 0;
}

/* Reads as much as a method's header has. False unless the block is in use. */
static bool read_header(const struct vm *vm, uint64_t start, uint8_t header[VM_STRUCT_MAX])
{
    const uint64_t *at = vm->layout->at;
    const size_t before = at[VM_BLOCK_SIZEOF];
    uint8_t block[VM_STRUCT_MAX] = {0};
    if (!start || !remote_read_some(&vm->process->memory, start - before, block,
                                    before + at[VM_NMETHOD_SIZEOF]))
        return false;
    memcpy(header, block + before, VM_STRUCT_MAX - before);
    memset(header + VM_STRUCT_MAX - before, 0, before);
    return vm_field(vm, block, VM_BLOCK_USED, 1) == 1;
}

static uint64_t identity_of(const struct vm *vm, const uint8_t *header, enum blob_kind kind)
{
    const uint64_t parts[] = {
        vm_field(vm, header, VM_BLOB_NAME, 8), vm_field(vm, header, VM_BLOB_SIZE, 4),
        kind == BLOB_METHOD ? vm_field(vm, header, VM_NMETHOD_COMPILE_ID, 4) : 0,
        kind == BLOB_METHOD ? vm_field(vm, header, VM_NMETHOD_PCS_OFFSET, 4) : 0};
    return hash_bytes(parts, sizeof(parts));
}

static enum blob_kind kind_of(const char *name)
{
    if (strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0)
        return BLOB_METHOD;
    if (strcmp(name, "Interpreter") == 0)
        return BLOB_INTERPRETER;
    return names_start(NAMES("vtable chunks", "I2C/C2I adapters", "InlineCacheBuffer",
                             "MethodHandles adapters"),
                       name)
               ? BLOB_DISPATCH
               : BLOB_STUB;
}

static struct address_range range_between(uint64_t start, uint64_t end)
{
    return (struct address_range){start, end > start ? end - start : 0};
}

static void describe_method(struct code_blob *blob, const struct vm *vm, const uint8_t *header)
{
    const int jdk = vm->layout->jdk;
    const uint64_t start = blob->start;
    const uint64_t pcs = vm_field(vm, header, VM_NMETHOD_PCS_OFFSET, 4);
    blob->method = vm_field(vm, header, VM_NMETHOD_METHOD, 8);
    blob->stubs = start + vm_field(vm, header, VM_NMETHOD_STUB_OFFSET, 4);
    blob->original_pc = vm_field(vm, header, VM_NMETHOD_ORIGINAL_PC, 4);
    if (jdk < SEPARATE_DATA_JDK) {
        blob->deopt_handlers[0] = vm_field(vm, header, VM_NMETHOD_DEOPT, 8);
        blob->deopt_handlers[1] = vm_field(vm, header, VM_NMETHOD_DEOPT_HANDLE, 8);
        blob->pc_descs = range_between(
            start + pcs, start + vm_field(vm, header, VM_NMETHOD_DEPENDENCIES_OFFSET, 4));
        blob->scopes = range_between(vm_field(vm, header, VM_NMETHOD_SCOPES, 8), start + pcs);
        blob->metadata = start + vm_field(vm, header, VM_NMETHOD_METADATA_OFFSET, 4);
        return;
    }
    const uint64_t data = vm_field(vm, header, VM_NMETHOD_IMMUTABLE_DATA, 8);
    const uint64_t scopes = data + vm_field(vm, header, VM_NMETHOD_SCOPES, 4);
    blob->deopt_handlers[0] = start + vm_field(vm, header, VM_NMETHOD_DEOPT, 4);
    blob->deopt_handlers[1] = start + vm_field(vm, header, VM_NMETHOD_DEOPT_HANDLE, 4);
    blob->pc_descs = range_between(data + pcs, scopes);
    blob->scopes = range_between(scopes, data + vm_field(vm, header, VM_NMETHOD_IMMUTABLE_SIZE, 4));
    blob->metadata = jdk < MUTABLE_DATA_JDK
                         ? start + vm_field(vm, header, VM_BLOB_DATA_OFFSET, 4) +
                               vm_field(vm, header, VM_NMETHOD_METADATA_OFFSET, 2)
                         : vm_field(vm, header, VM_BLOB_MUTABLE_DATA, 8) +
                               vm_field(vm, header, VM_BLOB_RELOCATION_SIZE, 4);
}

static bool describe(struct code_blob *blob, const struct vm *vm, const uint8_t *header)
{
    const bool offsets = vm->layout->jdk >= SEPARATE_DATA_JDK;
    const uint64_t size = vm_field(vm, header, VM_BLOB_SIZE, 4);
    const uint64_t code = offsets ? blob->start + vm_field(vm, header, VM_BLOB_CODE_OFFSET, 4)
                                  : vm_field(vm, header, VM_BLOB_CODE_BEGIN, 8);
    const uint64_t frame_words = vm_field(vm, header, VM_BLOB_FRAME_SIZE, 4);
    const uint64_t complete = vm_field(vm, header, VM_BLOB_FRAME_COMPLETE, 2);
    vm_read_text(vm, vm_field(vm, header, VM_BLOB_NAME, 8), blob->name, sizeof(blob->name));
    if (!*blob->name || size > MAX_BLOB_SIZE ||
        !range_holds((struct address_range){blob->start, size}, code))
        return false;
    blob->kind = kind_of(blob->name);
    blob->code = range_between(code, blob->start + size);
    /* Both are -1 where they do not apply. */
    blob->frame_size = frame_words <= MAX_FRAME_WORDS ? 8 * frame_words : 0;
    blob->frame_complete = code + (complete <= INT16_MAX ? complete : 0);
    blob->identity = identity_of(vm, header, blob->kind);
    if (blob->kind == BLOB_METHOD)
        describe_method(blob, vm, header);
    return true;
}

static void blob_free(struct code_blob *blob)
{
    if (!blob)
        return;
    map_each (site, &blob->sites)
        free(site->pointer);
    map_free(&blob->sites);
    free(blob->pc_desc_copy);
    free(blob);
}

/* The blob that is at `start` now, or NULL. */
static struct code_blob *read_blob(struct code_cache *cache, const struct vm *vm, uint64_t start)
{
    uint8_t header[VM_STRUCT_MAX];
    if (!read_header(vm, start, header))
        return NULL;
    struct code_blob *blob = map_get_pointer(&cache->blobs, start);
    if (!blob || blob->identity != identity_of(vm, header, blob->kind)) {
        struct code_blob found = {.start = start};
        if (!describe(&found, vm, header))
            return NULL;
        blob_free(blob);
        blob = xmemdup(&found, sizeof(found));
        map_put_pointer(&cache->blobs, start, blob);
        cache->bytes += sizeof(found);
    }
    blob->epoch = vm->epoch;
    return blob;
}

static struct code_blob *if_holds(struct code_blob *blob, uint64_t address)
{
    return blob && range_holds(blob->code, address) ? blob : NULL;
}

/* A sample can be from before its code was freed, or its process ended. */
static struct code_blob *last_holder(const struct code_cache *cache, uint64_t address)
{
    struct code_blob *last = NULL;
    map_each (slot, &cache->blobs) {
        struct code_blob *blob = if_holds(slot->pointer, address);
        last = blob && (!last || blob->epoch > last->epoch) ? blob : last;
    }
    return last;
}

struct code_blob *code_cache_find(struct code_cache *cache, const struct vm *vm, uint64_t address,
                                  bool check)
{
    const struct code_heap *heap = heap_of(cache, address);
    if (!heap)
        return NULL;
    const uint64_t segment = address >> heap->segment_shift << heap->segment_shift;
    const uint64_t known = map_get(&cache->blob_starts, segment);
    struct code_blob *blob = if_holds(map_get_pointer(&cache->blobs, known), address);
    if (blob && (blob->kind == BLOB_INTERPRETER || (blob->epoch == vm->epoch && !check)))
        return blob;
    blob = if_holds(read_blob(cache, vm, known), address);
    if (!blob)
        blob = if_holds(read_blob(cache, vm, find_start(heap, vm, address)), address);
    if (!blob)
        blob = if_holds(map_get_pointer(&cache->blobs, known), address);
    if (!blob)
        blob = last_holder(cache, address);
    if (!blob)
        return NULL;
    blob->epoch = vm->epoch;
    map_put(&cache->blob_starts, segment, blob->start);
    cache->bytes += known ? 0 : 2 * sizeof(struct map_slot);
    return blob;
}

void code_cache_clear(struct code_cache *cache)
{
    map_each (slot, &cache->blobs)
        blob_free(slot->pointer);
    map_free(&cache->blobs);
    map_free(&cache->blob_starts);
    cache->bytes = 0;
}
