#include "symbols/runtimes/v8/v8_code.h"

#include "base/os/clock.h"
#include "symbols/address_search.h"

enum {
    CODE_ALIGNMENT = 32,
    CODE_KIND_MASK = 15,
    MAX_CODE_SIZE = 1 << 20, /* how far back a code object's header is looked for */
    SEARCH_STEP = 4096,
    BARREN_SHIFT = 16,
    MAX_BARREN = 4096,
    MAX_SEARCHES = 128, /* in an interval */
    MAX_INLININGS = 512,
    INLINING_SIZE = 16,
    SHARED_WITNESS = 4 * V8_WORD, /* the map, the bytecode and the scope */
    CODE_WITNESS = 192,           /* the header, and the first instructions */
};

static void body_free(struct v8_code *code, struct v8_body *body)
{
    if (!body)
        return;
    code->bytes -= sizeof(*body) + body->positions.all.count * sizeof(struct v8_position) +
                   body->inlinings.count * sizeof(struct v8_inlining);
    vec_free(&body->positions.all);
    vec_free(&body->inlinings);
    free(body);
}

void v8_code_clear(struct v8_code *code)
{
    vec_each (entry, &code->compiled)
        body_free(code, entry->body);
    map_each (slot, &code->functions)
        body_free(code, slot->pointer);
    vec_free(&code->compiled);
    map_free(&code->functions);
    v8_scripts_clear(&code->scripts);
    v8_code_refresh(code);
}

/* A worker's maps go with it. */
void v8_code_refresh(struct v8_code *code)
{
    map_free(&code->heap.instance_types);
    map_free(&code->barren);
    map_free(&code->searched);
}

void v8_code_begin(struct v8_code *code, uint64_t now_ns)
{
    code->now_ns = now_ns;
    if (code->bytes + code->scripts.bytes > V8_MAX_CACHE_BYTES)
        v8_code_clear(code);
}

/* 0 where the memory was given back, or the process has ended. */
static uint64_t digest_of(struct v8_code *code, const struct v8_body *body)
{
    uint64_t words[CODE_WITNESS / V8_WORD] = {0};
    remote_read_some(&code->heap.process->memory, body->witness, words, body->witness_size);
    return words[0] ? hash_bytes(words, sizeof(words)) : 0;
}

/* If no code lies at the address now, nothing has replaced this body, so a late sample still
 * belongs to it. */
static bool still_stands(struct v8_code *code, struct v8_body *body)
{
    if (code->now_ns - body->checked_ns < V8_TRUST_MS * NS_PER_MS)
        return true;
    const uint64_t digest = digest_of(code, body);
    if (digest && digest != body->digest)
        return false;
    body->checked_ns = code->now_ns;
    return true;
}

static struct v8_body *body_keep(struct v8_code *code, struct v8_body body)
{
    struct v8_body *kept = xcalloc(1, sizeof(*kept));
    *kept = body;
    kept->digest = digest_of(code, kept);
    kept->checked_ns = code->now_ns;
    code->bytes += sizeof(body) + body.positions.all.count * sizeof(struct v8_position) +
                   body.inlinings.count * sizeof(struct v8_inlining);
    return kept;
}

/* A closure that has moved leaves its fields behind, with a forwarding address for a map. */
static uint64_t shared_of(struct v8_code *code, uint64_t closure, bool must_be_closure)
{
    struct v8_heap *heap = &code->heap;
    struct v8_object object = v8_read(heap, closure);
    const uint64_t shared = object.words[heap->layout.closure_shared / V8_WORD];
    if (must_be_closure && !object.type)
        object = v8_read(heap, object.words[0] + 1);
    return !must_be_closure || object.type == V8_CLOSURE ? shared : 0;
}

bool v8_closure_runs(struct v8_code *code, uint64_t closure, uint64_t bytecode)
{
    const struct v8_object shared = v8_read(&code->heap, shared_of(code, closure, false));
    return v8_bytecode_belongs_to(&code->heap, bytecode, &shared) &&
           v8_read(&code->heap, bytecode).type == V8_BYTECODE;
}

static const struct v8_body *known_function(struct v8_code *code, uint64_t key)
{
    struct v8_body *body = map_get_pointer(&code->functions, key);
    return body && still_stands(code, body) ? body : NULL;
}

/* `bytecode` may be NULL. */
static const struct v8_body *add_function(struct v8_code *code, const struct v8_object *shared,
                                          const struct v8_object *bytecode)
{
    struct v8_heap *heap = &code->heap;
    struct v8_body body = {
        .shared = shared->pointer, .witness = shared->pointer - 1, .witness_size = SHARED_WITNESS};
    if (!v8_function_read(heap, &code->scripts, shared, &body.function))
        return NULL;
    if (bytecode) {
        const struct v8_object table = v8_bytecode_positions(heap, bytecode);
        v8_positions_read(heap, &table, &body.positions);
        body.size = v8_bytecode_size(bytecode);
    }
    const uint64_t key = bytecode ? bytecode->pointer : shared->pointer;
    struct v8_body *kept = body_keep(code, body);
    body_free(code, map_get_pointer(&code->functions, key));
    map_put_pointer(&code->functions, key, kept);
    return kept;
}

const struct v8_body *v8_code_of_bytecode(struct v8_code *code, uint64_t bytecode, uint64_t closure)
{
    const struct v8_body *known = known_function(code, bytecode);
    if (known)
        return known;
    struct v8_heap *heap = &code->heap;
    const struct v8_object array = v8_read(heap, bytecode);
    if (array.type != V8_BYTECODE)
        return NULL;
    const struct v8_body *outdated = map_get_pointer(&code->functions, bytecode);
    const uint64_t candidates[] = {shared_of(code, closure, false),
                                   outdated ? outdated->shared : 0};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        const struct v8_object shared = v8_read(heap, candidates[i]);
        if (v8_bytecode_belongs_to(heap, bytecode, &shared))
            return add_function(code, &shared, &array);
    }
    return NULL;
}

const struct v8_body *v8_code_search(struct v8_code *code, uint64_t bytecode,
                                     const struct v8_callers *callers)
{
    if (code->searched.count >= MAX_SEARCHES || map_get(&code->searched, bytecode))
        return NULL;
    const struct v8_object array = v8_read(&code->heap, bytecode);
    if (array.type != V8_BYTECODE)
        return NULL;
    map_put(&code->searched, bytecode, 1);
    const struct v8_object owner = v8_bytecode_search_owner(&code->heap, &array, callers);
    return add_function(code, &owner, &array);
}

static const struct v8_body *function_of_shared(struct v8_code *code, uint64_t pointer)
{
    const struct v8_body *known = known_function(code, pointer);
    if (known)
        return known;
    const struct v8_object shared = v8_read(&code->heap, pointer);
    return add_function(code, &shared, NULL);
}

const struct v8_body *v8_code_of_closure(struct v8_code *code, uint64_t closure)
{
    return function_of_shared(code, shared_of(code, closure, true));
}

/* Each inlined call has the position of the call, and the index of its function among the
 * literals, or -1 for the function that is being compiled. */
static bool read_inlinings(struct v8_code *code, const struct v8_object *deopt,
                           struct v8_body *body)
{
    struct v8_heap *heap = &code->heap;
    const struct v8_object table = v8_element(heap, deopt, heap->layout.deopt_inlining);
    const struct v8_object literals = v8_element(heap, deopt, heap->layout.deopt_literals);
    struct buffer bytes = {0};
    bool valid = v8_bytes(heap, &table, (size_t)MAX_INLININGS * INLINING_SIZE, &bytes);
    for (size_t at = 0; valid && at + INLINING_SIZE <= bytes.size; at += INLINING_SIZE) {
        uint64_t call = 0;
        int32_t index = 0;
        memcpy(&call, bytes.bytes + at, sizeof(call));
        memcpy(&index, bytes.bytes + at + sizeof(call), sizeof(index));
        const struct v8_body *callee = function_of_shared(
            code, index < 0 ? body->shared : v8_element(heap, &literals, (uint32_t)index).pointer);
        const uint32_t caller = v8_position_of(call).inlining;
        valid = callee && caller <= body->inlinings.count;
        if (valid)
            vec_push(&body->inlinings, (struct v8_inlining){callee->function, caller});
    }
    buffer_free(&bytes);
    return valid;
}

/* The deoptimization data, or the bytecode, is followed by the table of positions. */
static void read_javascript(struct v8_code *code, const struct v8_object *object,
                            struct v8_body *body)
{
    struct v8_heap *heap = &code->heap;
    const size_t at = v8_read(heap, object->words[1]).type == V8_BYTES ? 2 : 1;
    const struct v8_object data = v8_read(heap, object->words[at]);
    if (body->kind == V8_BODY_BASELINE) {
        body->bytecode = data.type == V8_OTHER ? data.words[1] : data.pointer;
        return;
    }
    const struct v8_object shared = v8_element(heap, &data, heap->layout.deopt_shared);
    const struct v8_body *own = function_of_shared(
        code, shared.type == V8_SHARED_INFO_WRAPPER ? shared.words[1] : shared.pointer);
    if (!own)
        return;
    body->shared = own->shared;
    body->function = own->function;
    const struct v8_object table = v8_read(heap, object->words[at + 1]);
    if (read_inlinings(code, &data, body))
        v8_positions_read(heap, &table, &body->positions);
}

static uint32_t field_of(const struct v8_object *object, uint32_t offset)
{
    uint32_t value = 0;
    memcpy(&value, (const char *)object->words + offset, sizeof(value));
    return value;
}

/* From V8 11, the instructions are an object of their own, and that and the code point to each
 * other. Before, the code held them. */
static struct v8_object code_object_at(struct v8_heap *heap, uint64_t header)
{
    const struct v8_object holder = v8_read(heap, header + 1);
    if (holder.type != V8_INSTRUCTIONS)
        return holder;
    const struct v8_object object = v8_read(heap, holder.words[1]);
    for (size_t i = 1; i < V8_OBJECT_WORDS; i++)
        if (object.words[i] == holder.pointer)
            return object;
    return (struct v8_object){0};
}

/* The nearest header before `pc`, or 0. V8's own way needs the isolate's tables, whose layout is
 * not exported. */
static uint64_t find_header(struct v8_heap *heap, uint64_t pc, struct v8_object *object)
{
    enum {
        LOWEST_MAP = 1 << 16,
        ADDRESS_BITS = 48,
    };
    uint64_t words[SEARCH_STEP / V8_WORD];
    uint64_t page = 0;
    uint64_t header = (pc - pc % CODE_ALIGNMENT - heap->layout.code_header) / V8_WORD * V8_WORD;
    for (; pc - header < MAX_CODE_SIZE; header -= CODE_ALIGNMENT) {
        if (!page || header < page) {
            page = header - header % SEARCH_STEP;
            if (!remote_read(&heap->process->memory, page, words, sizeof(words)))
                break;
        }
        const uint64_t map = words[(header - page) / V8_WORD];
        if (!v8_is_pointer(map) || map < LOWEST_MAP || map >> ADDRESS_BITS)
            continue;
        const enum v8_type type = v8_type_of_map(heap, map);
        if (type != V8_CODE && type != V8_INSTRUCTIONS)
            continue;
        *object = code_object_at(heap, header);
        if (object->type == V8_CODE)
            return header;
    }
    return 0;
}

static enum v8_body_kind kind_of(const struct v8_layout *layout, const struct v8_object *object)
{
    const uint32_t kind = field_of(object, layout->code_flags) & CODE_KIND_MASK;
    if (kind > layout->kind_interpreted)
        return kind == layout->kind_interpreted + 1 ? V8_BODY_BASELINE : V8_BODY_OPTIMIZED;
    return kind == layout->kind_regexp ? V8_BODY_REGEXP : V8_BODY_STUB;
}

/* Replaces whatever it overlaps. */
static void insert(struct v8_code *code, struct v8_body *body)
{
    vec_reserve(&code->compiled, code->compiled.count + 1);
    struct v8_code_entry *entries = code->compiled.items;
    const size_t after = vec_count_up_to(&code->compiled, body->start + body->size - 1);
    size_t first = after;
    while (first && entries[first - 1].start + entries[first - 1].body->size > body->start)
        body_free(code, entries[--first].body);
    memmove(entries + first + 1, entries + after,
            (code->compiled.count - after) * sizeof(*entries));
    entries[first] = (struct v8_code_entry){body->start, body};
    code->compiled.count += 1 - (after - first);
}

struct v8_body *v8_code_known_at(struct v8_code *code, uint64_t word)
{
    const size_t after = vec_count_up_to(&code->compiled, word);
    struct v8_body *body = after ? code->compiled.items[after - 1].body : NULL;
    return body && word - body->start < body->size && still_stands(code, body) ? body : NULL;
}

struct v8_body *v8_code_at(struct v8_code *code, uint64_t pc, uint64_t closure)
{
    struct v8_body *known = v8_code_known_at(code, pc);
    if (known || pc <= map_get(&code->barren, pc >> BARREN_SHIFT))
        return known;
    struct v8_heap *heap = &code->heap;
    struct v8_object object = {0};
    const uint64_t header = find_header(heap, pc, &object);
    if (!header) {
        if (code->barren.count < MAX_BARREN)
            map_put(&code->barren, pc >> BARREN_SHIFT, pc);
        return NULL;
    }
    struct v8_body body = {.kind = kind_of(&heap->layout, &object),
                           .start = header + heap->layout.code_header,
                           .size = field_of(&object, heap->layout.code_size),
                           .witness = header,
                           .witness_size = CODE_WITNESS};
    if (pc - body.start >= body.size)
        return NULL;
    if (body.kind == V8_BODY_BASELINE || body.kind == V8_BODY_OPTIMIZED)
        read_javascript(code, &object, &body);
    struct v8_body *kept = body_keep(code, body);
    insert(code, kept);
    /* If the frame ran another function, this code has taken the place of the sample's. */
    const uint64_t in_frame = body.shared ? shared_of(code, closure, true) : 0;
    return in_frame && in_frame != body.shared ? NULL : kept;
}
