#include "symbols/runtimes/v8/v8_functions.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/text/text.h"

enum {
    MAX_SOURCE = 64 << 20, /* characters; the functions of a longer script have no lines */
    MAX_LINES = 4 << 20,
    SOURCE_CHUNK = 256 << 10,
};

/* Indexes of words. */
enum {
    SCRIPT_SOURCE = 1,
    SCRIPT_NAME = 2,
    SCRIPT_LINE_OFFSET = 3,
    SCRIPT_ID = 8,
    SHARED_FIRST_NAME = 2, /* the name or scope, and the script, moved down a word in V8 13 */
    SHARED_LAST_NAME = 3,
    SHARED_LAST_SCRIPT = 5,
    DEBUG_INFO_LAST_SCRIPT = 4,
    SCOPE_FLAGS = 1,
    SCOPE_LOCAL_COUNT = 3,
    SCOPE_FIXED_START = 4, /* where the variable part starts later than this */
};

/* The flags that say which optional fields a ScopeInfo has. */
enum {
    HAS_CLASS_VARIABLE = 1 << 10,
    HAS_NAME = 3 << 12,
    HAS_INFERRED_NAME = 1 << 14,
    MAX_INLINE_LOCALS = 75, /* from so many, the names of the locals are in one table */
};

static const char own_module[] = "node";

struct v8_script {
    char *file; /* NULL for code from eval */
    int32_t line_offset;
    bool has_lines;
    VEC(uint32_t) line_ends;
};

static void script_free(struct v8_script *script)
{
    free(script->file);
    vec_free(&script->line_ends);
    free(script);
}

void v8_scripts_clear(struct v8_scripts *scripts)
{
    map_each (slot, &scripts->all)
        script_free(slot->pointer);
    map_free(&scripts->all);
    scripts->bytes = 0;
}

uint32_t v8_script_line(const struct v8_script *script, uint32_t offset)
{
    if (!script || !script->has_lines)
        return 0;
    size_t low = 0;
    for (size_t high = script->line_ends.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (script->line_ends.items[middle] < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)MAX((int64_t)low + 1 + script->line_offset, 0);
}

static bool find_line_ends(struct v8_heap *heap, const struct v8_object *source,
                           struct v8_script *script)
{
    const uint32_t length = v8_string_length(source);
    bool whole = source->type == V8_STRING && length <= MAX_SOURCE;
    uint16_t *chunk = xreallocarray(NULL, SOURCE_CHUNK, sizeof(*chunk));
    for (uint32_t from = 0; whole && from < length; from += SOURCE_CHUNK) {
        const uint32_t count = MIN(length - from, (uint32_t)SOURCE_CHUNK);
        whole =
            script->line_ends.count < MAX_LINES && v8_string_copy(heap, source, from, count, chunk);
        for (uint32_t i = 0; whole && i < count; i++)
            if (chunk[i] == '\n')
                vec_push(&script->line_ends, from + i);
    }
    free(chunk);
    if (!whole)
        vec_free(&script->line_ends);
    return whole;
}

/* An ES module is named by a URL. */
static char *path_of(const char *name)
{
    static const char scheme[] = "file://";
    if (!text_starts_with(name, scheme))
        return *name ? xstrdup(name) : NULL;
    struct buffer path = {0};
    for (const char *at = name + strlen(scheme); *at && *at != '?' && *at != '#'; at++) {
        char byte = *at;
        if (byte == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        buffer_add(&path, &byte, 1);
    }
    return buffer_take(&path);
}

static struct v8_script *script_read(struct v8_heap *heap, const struct v8_object *object,
                                     const struct v8_object *source)
{
    const struct v8_object name = v8_read(heap, object->words[SCRIPT_NAME]);
    struct buffer text = {0};
    const bool named = name.type == V8_OTHER || v8_string_text(heap, &name, &text);
    struct v8_script *script = xcalloc(1, sizeof(*script));
    script->file = path_of(buffer_text(&text));
    script->line_offset = v8_integer(object->words[SCRIPT_LINE_OFFSET]);
    script->has_lines = named && find_line_ends(heap, source, script);
    buffer_free(&text);
    /* If the strings moved meanwhile, what was read is not theirs. */
    const struct v8_object again = v8_read(heap, object->pointer);
    if (named && memcmp(again.words, object->words, (SCRIPT_NAME + 1) * sizeof(uint64_t)) == 0)
        return script;
    script_free(script);
    return NULL;
}

static const struct v8_script *intern_script(struct v8_heap *heap, struct v8_scripts *scripts,
                                             const struct v8_object *object)
{
    const struct v8_object source = v8_read(heap, object->words[SCRIPT_SOURCE]);
    /* Each worker numbers its scripts from 1, and addresses are reused. */
    const uint64_t parts[] = {object->pointer, object->words[SCRIPT_ID], v8_string_length(&source)};
    const uint64_t key = hash_bytes(parts, sizeof(parts));
    struct v8_script *script = map_get_pointer(&scripts->all, key);
    if (script || !source.type)
        return script;
    script = script_read(heap, object, &source);
    if (script) {
        map_put_pointer(&scripts->all, key, script);
        scripts->bytes += V8_MAX_NAME + script->line_ends.capacity * sizeof(uint32_t);
    }
    return script;
}

/* A name that is absent is 0, or undefined. */
static bool add_name(struct v8_heap *heap, uint64_t word, struct buffer *name)
{
    if (name->size || !word)
        return true;
    const struct v8_object string = v8_read(heap, word);
    return string.type == V8_OTHER || v8_string_text(heap, &string, name);
}

/* After the locals come the name, the name that V8 inferred from an assignment and, until V8 13,
 * the function's place in the source. */
static bool scope_read(struct v8_heap *heap, const struct v8_object *scope, struct buffer *name,
                       uint32_t *start)
{
    const uint64_t packed = scope->words[SCOPE_FLAGS];
    const uint32_t flags = v8_is_integer(packed) ? (uint32_t)v8_integer(packed) : (uint32_t)packed;
    const uint64_t locals = (uint32_t)v8_integer(scope->words[SCOPE_LOCAL_COUNT]);
    const uint64_t first = 1 + (uint64_t)heap->layout.scope_variables;
    const uint64_t skipped =
        first + (locals < MAX_INLINE_LOCALS ? locals : 1) + locals + !!(flags & HAS_CLASS_VARIABLE);
    uint64_t tail[4] = {0};
    remote_read_some(&heap->process->memory, scope->pointer - 1 + skipped * V8_WORD, tail,
                     sizeof(tail));
    const size_t inferred = flags & HAS_NAME ? 2 : 0;
    const uint64_t position = first > SCOPE_FIXED_START
                                  ? scope->words[SCOPE_FIXED_START]
                                  : tail[inferred + !!(flags & HAS_INFERRED_NAME)];
    *start = (uint32_t)v8_integer(position);
    if (!position)
        buffer_add_text(name, "(top level)");
    return v8_is_integer(position) && (!(flags & HAS_NAME) || add_name(heap, tail[0], name)) &&
           (!(flags & HAS_INFERRED_NAME) || add_name(heap, tail[inferred], name));
}

static const char *module_of(const struct v8_script *script)
{
    if (!script->file || *script->file == '[')
        return "(eval)";
    return text_starts_with(script->file, "node:") ? own_module : script->file;
}

static bool read_scripted(struct v8_heap *heap, struct v8_scripts *scripts,
                          const struct v8_object *shared, const struct v8_object *script,
                          struct v8_function *out)
{
    const struct v8_object scope =
        v8_find_field(heap, shared, SHARED_FIRST_NAME, SHARED_LAST_NAME, V8_SCOPE_INFO);
    struct buffer name = {0};
    uint32_t start = 0;
    if (scope.type && scope_read(heap, &scope, &name, &start))
        out->script = intern_script(heap, scripts, script);
    if (out->script)
        out->code = runtime_intern(
            heap->process,
            &(struct runtime_function){.name = name.size ? buffer_text(&name) : "(anonymous)",
                                       .file = out->script->file,
                                       .line = v8_script_line(out->script, start),
                                       .module = module_of(out->script)});
    buffer_free(&name);
    return out->script != NULL;
}

static bool read_built_in(struct v8_heap *heap, const struct v8_object *shared,
                          struct v8_function *out)
{
    const struct v8_object string =
        v8_find_field(heap, shared, SHARED_FIRST_NAME, SHARED_LAST_NAME, V8_STRING);
    struct buffer name = {0};
    const bool read = !string.type || v8_string_text(heap, &string, &name);
    if (read && name.size) {
        buffer_add_text(&name, " (built-in)");
        out->code = runtime_intern(
            heap->process, &(struct runtime_function){.name = name.bytes, .module = own_module});
    }
    buffer_free(&name);
    return read;
}

struct v8_object v8_script_of(struct v8_heap *heap, const struct v8_object *shared)
{
    if (shared->type != V8_SHARED_INFO)
        return (struct v8_object){0};
    const size_t first = SHARED_LAST_SCRIPT - 1;
    const struct v8_object script =
        v8_find_field(heap, shared, first, SHARED_LAST_SCRIPT, V8_SCRIPT);
    if (script.type)
        return script;
    /* Until V8 12, a debugger or coverage puts its own object in between. */
    const struct v8_object debug = v8_find_field(heap, shared, first, first, V8_DEBUG_INFO);
    return v8_find_field(heap, &debug, 1, DEBUG_INFO_LAST_SCRIPT, V8_SCRIPT);
}

bool v8_function_read(struct v8_heap *heap, struct v8_scripts *scripts,
                      const struct v8_object *shared, struct v8_function *out)
{
    *out = (struct v8_function){0};
    if (shared->type != V8_SHARED_INFO)
        return false;
    const struct v8_object script = v8_script_of(heap, shared);
    return script.type ? read_scripted(heap, scripts, shared, &script, out)
                       : read_built_in(heap, shared, out);
}
