#include "symbols/runtimes/hotspot/vm/methods.h"

#include <sys/param.h>

#include "base/buffer.h"
#include "symbols/runtimes/hotspot/vm/compressed_stream.h"

enum {
    SYMBOL_SIZE = 512, /* a longer name is cut */
    MAX_LINE_TABLE = 1 << 16,
    MAX_CLASS_METHODS = 4096, /* in a larger class, overloads are not looked for */
    HAS_LINE_TABLE = 1,
    LONG_LINE_STEP = 0xff,
};

/* The addresses and numbers that lead from a Method to its names. It is hashed as bytes. */
struct method_parts {
    uint64_t constant; /* its ConstMethod */
    uint64_t pool;
    uint64_t pool_length;
    uint64_t klass;
    uint64_t klass_name;
    uint64_t name_index;
    uint64_t name;
    uint64_t signature_index;
    uint64_t source_index;
    uint64_t code_size;
    uint64_t size;
    uint64_t flags;
};

static uint64_t pool_symbol(const struct vm *vm, const struct method_parts *parts, uint64_t index)
{
    const uint64_t entries = parts->pool + vm->layout->at[VM_POOL_SIZEOF];
    return index && index < parts->pool_length
               ? remote_word(&vm->process->memory, entries + 8 * index)
               : 0;
}

static bool read_copy(const struct vm *vm, uint64_t address, enum vm_item size,
                      uint8_t copy[VM_STRUCT_MAX])
{
    memset(copy, 0, VM_STRUCT_MAX);
    return address % 8 == 0 &&
           remote_read(&vm->process->memory, address, copy, vm->layout->at[size]);
}

static bool read_parts(const struct vm *vm, uint64_t address, struct method_parts *parts)
{
    uint8_t copy[VM_STRUCT_MAX];
    *parts = (struct method_parts){.constant = vm_read_field(vm, address, VM_METHOD_CONST, 8)};
    if (!read_copy(vm, parts->constant, VM_CONST_SIZEOF, copy))
        return false;
    parts->pool = vm_field(vm, copy, VM_CONST_POOL, 8);
    parts->name_index = vm_field(vm, copy, VM_CONST_NAME, 2);
    parts->signature_index = vm_field(vm, copy, VM_CONST_SIGNATURE, 2);
    parts->code_size = vm_field(vm, copy, VM_CONST_CODE_SIZE, 2);
    parts->size = 8 * vm_field(vm, copy, VM_CONST_WORDS, 4);
    parts->flags = vm_field(vm, copy, VM_CONST_FLAGS, 1);
    if (parts->size < vm->layout->at[VM_CONST_SIZEOF] + parts->code_size ||
        !read_copy(vm, parts->pool, VM_POOL_SIZEOF, copy))
        return false;
    parts->pool_length = vm_field(vm, copy, VM_POOL_LENGTH, 4);
    parts->klass = vm_field(vm, copy, VM_POOL_HOLDER, 8);
    parts->source_index = vm->layout->has[VM_POOL_SOURCE_FILE]
                              ? vm_field(vm, copy, VM_POOL_SOURCE_FILE, 2)
                              : vm_read_field(vm, parts->klass, VM_KLASS_SOURCE_FILE, 2);
    parts->klass_name = vm_read_field(vm, parts->klass, VM_KLASS_NAME, 8);
    parts->name = pool_symbol(vm, parts, parts->name_index);
    return parts->klass_name && parts->name;
}

/* A Symbol holds modified UTF-8, which has no zero byte. */
static bool read_symbol(const struct vm *vm, uint64_t address, char out[SYMBOL_SIZE])
{
    const uint64_t whole = vm_read_field(vm, address, VM_SYMBOL_LENGTH, 2);
    const size_t length = MIN(whole, SYMBOL_SIZE - 1);
    out[length] = '\0';
    return length &&
           remote_read(&vm->process->memory, address + vm->layout->at[VM_SYMBOL_BODY], out,
                       length) &&
           strlen(out) == length;
}

/* A class keeps its methods sorted by name, so overloads are neighbours. */
static bool is_overloaded(const struct vm *vm, uint64_t address, const struct method_parts *parts)
{
    const uint64_t array = vm_read_field(vm, parts->klass, VM_KLASS_METHODS, 8);
    const uint32_t count = (uint32_t)remote_word(&vm->process->memory, array);
    uint64_t methods[MAX_CLASS_METHODS] = {0};
    if (count > MAX_CLASS_METHODS ||
        !remote_read(&vm->process->memory, array + 8, methods, count * sizeof(*methods)))
        return false;
    for (size_t i = 1; i < count; i++) {
        if (methods[i - 1] != address && methods[i] != address)
            continue;
        const uint64_t other = methods[i] == address ? methods[i - 1] : methods[i];
        const uint64_t constant = vm_read_field(vm, other, VM_METHOD_CONST, 8);
        if (vm_read_field(vm, constant, VM_CONST_NAME, 2) == parts->name_index)
            return true;
    }
    return false;
}

/* Adds one type of a descriptor, without its package, and returns what follows it. */
static const char *add_type(struct buffer *out, const char *type)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const primitives[] = {"byte", "char", "double", "float",
                                             "int",  "long", "short",  "boolean"};
    size_t dimensions = strspn(type, "[");
    type += dimensions;
    const char *letter = *type ? strchr(letters, *type) : NULL;
    const char *end = letter ? type : strchrnul(type, ';');
    if (letter) {
        buffer_add_text(out, primitives[letter - letters]);
    } else if (end > type) {
        const char *slash = memrchr(type, '/', (size_t)(end - type));
        const char *name = (slash ? slash : type) + 1;
        buffer_printf(out, "%.*s", (int)(end - name), name);
    }
    while (dimensions--)
        buffer_add_text(out, "[]");
    return end + (*end != '\0');
}

static void add_parameters(struct buffer *out, const char *signature)
{
    buffer_add_text(out, "(");
    for (const char *type = signature + 1; *type && *type != ')';) {
        buffer_add_text(out, type > signature + 1 ? ", " : "");
        type = add_type(out, type);
    }
    buffer_add_text(out, ")");
}

static bool read_names(struct java_method *method, const struct vm *vm, uint64_t address,
                       const struct method_parts *parts)
{
    char klass[SYMBOL_SIZE];
    char name[SYMBOL_SIZE];
    char signature[SYMBOL_SIZE];
    char source[SYMBOL_SIZE];
    if (!read_symbol(vm, parts->klass_name, klass) || !read_symbol(vm, parts->name, name) ||
        !read_symbol(vm, pool_symbol(vm, parts, parts->signature_index), signature) ||
        *signature != '(')
        return false;
    /* A hidden class ends in its address, which would differ from run to run. */
    char *suffix = strstr(klass, "+0x");
    if (suffix)
        *suffix = '\0';
    const char *slash = strrchr(klass, '/');
    if (read_symbol(vm, pool_symbol(vm, parts, parts->source_index), source))
        method->file = xasprintf("%.*s%s", slash ? (int)(slash + 1 - klass) : 0, klass, source);
    for (char *at = klass; (at = strchr(at, '/'));)
        *at = '.';
    struct buffer text = {0};
    buffer_printf(&text, "%s.%s", klass, name);
    if (is_overloaded(vm, address, parts))
        add_parameters(&text, signature);
    method->name = xstrdup(buffer_text(&text));
    buffer_free(&text);
    return true;
}

/* The table follows the bytecodes. Each entry is a step in the index and in the line. */
static void read_lines(struct java_method *method, const struct vm *vm,
                       const struct method_parts *parts)
{
    const uint64_t table = method->bytecodes + parts->code_size;
    const size_t size = MIN(parts->constant + parts->size - table, MAX_LINE_TABLE);
    uint8_t *bytes = xcalloc(size + 1, 1);
    struct dwarf_cursor cursor =
        cursor_over(bytes, remote_read_some(&vm->process->memory, table, bytes, size));
    struct line_start at = {0};
    for (uint32_t step; (step = (uint32_t)cursor_unsigned(&cursor, 1));) {
        at.bci += step == LONG_LINE_STEP ? compressed_signed(&cursor, vm->layout->jdk) : step >> 3;
        at.line += step == LONG_LINE_STEP ? compressed_signed(&cursor, vm->layout->jdk) : step & 7;
        if (cursor.failed || at.bci > parts->code_size || at.line > UINT16_MAX)
            break;
        vec_push(&method->lines, at);
    }
    free(bytes);
    method->first_line = method_line(method, 0);
}

static void method_free(struct java_method *method)
{
    if (!method)
        return;
    vec_free(&method->lines);
    free(method->name);
    free(method->file);
    free(method);
}

struct java_method *method_at(struct method_cache *cache, const struct vm *vm, uint64_t address)
{
    struct java_method *known = map_get_pointer(&cache->by_address, address);
    if (known && known->epoch == vm->epoch)
        return known;
    struct method_parts parts;
    /* Samples outlive their class, and their process. */
    if (address % 8 || !read_parts(vm, address, &parts))
        return known;
    const uint64_t identity = hash_bytes(&parts, sizeof(parts));
    if (known && known->identity == identity) {
        known->epoch = vm->epoch;
        return known;
    }
    struct java_method *method = xcalloc(1, sizeof(*method));
    *method = (struct java_method){.bytecodes = parts.constant + vm->layout->at[VM_CONST_SIZEOF],
                                   .bytecode_size = (uint32_t)parts.code_size,
                                   .identity = identity,
                                   .epoch = vm->epoch};
    const bool named = read_names(method, vm, address, &parts);
    if (named && parts.flags & HAS_LINE_TABLE)
        read_lines(method, vm, &parts);
    /* What was read with the last of the allowance may lack parts. */
    if (!named || !vm->process->memory.reads_left) {
        method_free(method);
        return NULL;
    }
    method_free(known);
    map_put_pointer(&cache->by_address, address, method);
    cache->bytes += sizeof(*method) + 2 * strlen(method->name) +
                    method->lines.capacity * sizeof(struct line_start);
    return method;
}

const struct code_function *method_function(struct java_method *method, const struct vm *vm)
{
    if (!method->function)
        method->function =
            runtime_intern(vm->process, &(struct runtime_function){.name = method->name,
                                                                   .file = method->file,
                                                                   .line = method->first_line});
    return method->function;
}

uint32_t method_line(const struct java_method *method, uint64_t bci)
{
    struct line_start best = {0};
    vec_each (start, &method->lines)
        if (start->bci <= bci && start->bci >= best.bci)
            best = *start;
    return bci < method->bytecode_size ? best.line : 0;
}

void method_cache_clear(struct method_cache *cache)
{
    map_each (slot, &cache->by_address)
        method_free(slot->pointer);
    map_free(&cache->by_address);
    cache->bytes = 0;
}
