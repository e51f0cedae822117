#include "symbols/runtimes/hotspot/scopes.h"

#include <stdio.h>
#include <sys/param.h>

#include "symbols/runtimes/hotspot/vm/compressed_stream.h"

enum {
    SCOPE_SIZE = 30, /* six numbers */
};

struct scope {
    uint64_t method;
    uint32_t bci;
};

struct scope_chain {
    struct scope scopes[SCOPES_MAX]; /* innermost first */
    size_t count;
    bool bare; /* it describes no values, as records that are not of safepoints do */
};

struct pc_desc {
    int64_t offset; /* of its address in the code */
    uint32_t scope; /* 0 for none */
};

/* False if the code is gone. */
static bool read_window(const struct site_reader *reader, const struct code_blob *blob, uint64_t pc,
                        struct code_window *window)
{
    const size_t before = MIN(pc - blob->code.start, CODE_BEFORE);
    *window =
        (struct code_window){.set = reader->abi->link_register == NO_REGISTER ? INSTRUCTIONS_X86_64
                                                                              : INSTRUCTIONS_ARM64};
    return remote_read_some(&reader->vm->process->memory, pc - before,
                            window->bytes + CODE_BEFORE - before, before + CODE_AFTER) > before;
}

static struct pc_desc pc_desc_at(const struct vm *vm, const struct code_blob *blob, size_t index)
{
    const uint8_t *desc = blob->pc_desc_copy + index * vm->layout->at[VM_PC_DESC_SIZEOF];
    return (struct pc_desc){(int32_t)vm_field(vm, desc, VM_PC_DESC_PC, 4),
                            (uint32_t)vm_field(vm, desc, VM_PC_DESC_SCOPE, 4)};
}

/* A scope starts with the place of its caller's. */
static bool any_has_caller(const struct vm *vm, const struct code_blob *blob, size_t count)
{
    const size_t most = MIN(blob->scopes.size, REMOTE_MAX_READ);
    uint8_t *scopes = xcalloc(most + 1, 1);
    const size_t size = remote_read_some(&vm->process->memory, blob->scopes.start, scopes, most);
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        struct dwarf_cursor cursor = cursor_over(scopes, size);
        const uint32_t scope = pc_desc_at(vm, blob, i).scope;
        cursor_take(&cursor, scope);
        found = scope && compressed_unsigned(&cursor, vm->layout->jdk);
    }
    free(scopes);
    return found;
}

static size_t count_pc_descs(const struct site_reader *reader, struct code_blob *blob)
{
    const size_t size = blob->pc_descs.size;
    const size_t count = size / reader->vm->layout->at[VM_PC_DESC_SIZEOF];
    if (!blob->pc_desc_copy && size && size <= REMOTE_MAX_READ) {
        uint8_t *copy = xcalloc(size, 1);
        if (remote_read(&reader->vm->process->memory, blob->pc_descs.start, copy, size)) {
            blob->pc_desc_copy = copy;
            blob->has_inlined = any_has_caller(reader->vm, blob, count);
            reader->code->bytes += size;
        } else {
            free(copy);
        }
    }
    return blob->pc_desc_copy ? count : 0;
}

/* The chain is empty unless it is whole, and ends at the blob's own method. */
static void read_chain(const struct vm *vm, const struct code_blob *blob, uint32_t offset,
                       struct scope_chain *chain)
{
    struct remote_memory *memory = &vm->process->memory;
    const int jdk = vm->layout->jdk;
    size_t count = 0;
    *chain = (struct scope_chain){0};
    for (; offset; count++) {
        uint8_t bytes[SCOPE_SIZE];
        if (count == SCOPES_MAX || offset >= blob->scopes.size)
            return;
        struct dwarf_cursor cursor = cursor_over(
            bytes, remote_read_some(memory, blob->scopes.start + offset, bytes, sizeof(bytes)));
        offset = compressed_unsigned(&cursor, jdk);
        const uint64_t index = compressed_unsigned(&cursor, jdk);
        const uint32_t bci = compressed_unsigned(&cursor, jdk);
        uint32_t values = 0;
        for (int i = 0; i < 3; i++)
            values |= compressed_unsigned(&cursor, jdk);
        if (cursor.failed || !index)
            return;
        chain->bare = (chain->bare || !count) && !values;
        /* Indices are stored plus one, and -1 stands for the method's entry. */
        chain->scopes[count] = (struct scope){remote_word(memory, blob->metadata + 8 * (index - 1)),
                                              bci ? bci - 1 : 0};
    }
    chain->count = count && chain->scopes[count - 1].method == blob->method ? count : 0;
}

/* Keeps the outer scopes that both have. Returns whether they agree on the place in the last. */
static bool keep_shared(struct scope_chain *chain, const struct scope_chain *other)
{
    size_t shared = 0;
    bool same_place = true;
    while (same_place && shared < chain->count && shared < other->count) {
        const struct scope *a = &chain->scopes[chain->count - 1 - shared];
        const struct scope *b = &other->scopes[other->count - 1 - shared];
        if (a->method != b->method)
            break;
        same_place = a->bci == b->bci;
        shared++;
    }
    memmove(chain->scopes, chain->scopes + chain->count - shared, shared * sizeof(*chain->scopes));
    chain->count = shared;
    return same_place;
}

enum scope_match {
    MATCH_METHODS, /* the line is not known */
    MATCH_LINE,
    MATCH_CALL, /* the address is that of a record */
};

/* A record describes the code that leads up to its address. */
static enum scope_match find_scopes(const struct site_reader *reader, struct code_blob *blob,
                                    uint64_t pc, bool is_return, struct scope_chain *chain)
{
    const struct vm *vm = reader->vm;
    const int64_t offset = (int64_t)(pc - blob->code.start);
    const size_t count = count_pc_descs(reader, blob);
    size_t next = 0;
    for (size_t end = count; next < end;) {
        const size_t middle = next + (end - next) / 2;
        if (pc_desc_at(vm, blob, middle).offset < offset)
            next = middle + 1;
        else
            end = middle;
    }
    if (next == count)
        return MATCH_METHODS;
    struct pc_desc desc = pc_desc_at(vm, blob, next);
    struct code_window window;
    bool at_poll = read_window(reader, blob, blob->code.start + (uint64_t)desc.offset, &window) &&
                   instructions_are_poll(&window);
    if (desc.offset == offset && !is_return && !at_poll && next + 1 < count) {
        desc = pc_desc_at(vm, blob, ++next);
        at_poll = read_window(reader, blob, blob->code.start + (uint64_t)desc.offset, &window) &&
                  instructions_are_poll(&window);
    }
    read_chain(vm, blob, desc.scope, chain);
    if (desc.offset == offset)
        return MATCH_CALL;
    if (at_poll || chain->bare)
        return MATCH_LINE;
    struct scope_chain before;
    read_chain(vm, blob, next ? pc_desc_at(vm, blob, next - 1).scope : 0, &before);
    return (before.count && before.bare) || keep_shared(chain, &before) ? MATCH_LINE
                                                                        : MATCH_METHODS;
}

static bool name_method(const struct site_reader *reader, struct code_blob *blob, uint64_t pc,
                        bool is_return, struct code_site *site)
{
    struct scope_chain chain = {0};
    const bool has_scopes = is_return || (site->extent == FRAME_WHOLE && pc < blob->stubs);
    enum scope_match match =
        has_scopes ? find_scopes(reader, blob, pc, is_return, &chain) : MATCH_METHODS;
    site->follows_call |= match == MATCH_CALL;
    site->coarse = has_scopes && blob->has_inlined && (match == MATCH_METHODS || !chain.count);
    if (!chain.count) {
        chain = (struct scope_chain){.scopes = {{blob->method, 0}}, .count = 1};
        match = pc < blob->frame_complete ? MATCH_LINE : MATCH_METHODS;
    }
    for (size_t i = 0; i < chain.count; i++) {
        struct java_method *method = method_at(reader->methods, reader->vm, chain.scopes[i].method);
        if (!method)
            return false;
        site->functions[site->count++] = method_function(method, reader->vm);
        if (!i && match != MATCH_METHODS)
            site->line = method_line(method, chain.scopes[i].bci);
    }
    return true;
}

const struct code_site *site_at_address(const struct site_reader *reader, struct code_blob *blob,
                                        uint64_t pc, bool is_return)
{
    const uint64_t key = 2 * pc + is_return;
    const struct code_site *known = map_get_pointer(&blob->sites, key);
    if (known)
        return known;
    struct code_window window;
    const bool is_live = read_window(reader, blob, pc, &window);
    const size_t pointer_size = sizeof(const struct code_function *);
    struct code_site *site = xcalloc(1, sizeof(*site) + SCOPES_MAX * pointer_size);
    /* Once the process has gone, only the blob's bounds can vouch for an address. */
    site->follows_call =
        !is_live || reader->abi->ends_in_call(window.bytes + CODE_BEFORE - ABI_CALL_SIZE);
    site->callee = instructions_callee(&window, pc);
    site->extent = instructions_frame_extent(&window, pc < blob->frame_complete);
    if (blob->kind != BLOB_METHOD) {
        char name[sizeof(blob->name) + 8];
        snprintf(name, sizeof(name), "[stub] %s", blob->name);
        site->functions[site->count++] =
            runtime_intern(reader->vm->process, &(struct runtime_function){.name = name});
    } else if (!name_method(reader, blob, pc, is_return, site)) {
        free(site);
        return NULL;
    }
    if (!reader->vm->process->memory.reads_left && is_live) {
        free(site);
        return NULL;
    }
    const size_t size = sizeof(*site) + site->count * pointer_size;
    site = xreallocarray(site, 1, size);
    map_put_pointer(&blob->sites, key, site);
    reader->code->bytes += size + 2 * sizeof(struct map_slot);
    return site;
}
