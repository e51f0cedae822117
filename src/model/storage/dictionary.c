#include "model/storage/dictionary.h"

#include "base/map.h"
#include "base/runtimes/python.h"
#include "base/text/text.h"
#include "base/vec.h"
#include "model/query/stacks.h"
#include "model/storage/namesakes.h"
#include "model/storage/refcount.h"

enum {
    MAX_CHUNKS = 1024,
    TEXT_CHUNK_BYTES = 16 << 10,
    MAX_TEXT_BYTES = 256 << 20,
    MAX_FORMULAS = 4096,
    OTHER_LABEL = 1,
};

static const char unknown[] = "[unknown]";

struct function_entry {
    struct function function;
    const struct definition *definition; /* may be NULL */
};

/* A table holds MAX_CHUNKS << chunk_bits entries. */
static const struct {
    size_t item_size;
    unsigned chunk_bits;
} layouts[DICTIONARY_TABLES] = {
    [DICTIONARY_MODULES] = {sizeof(struct module), 8},
    [DICTIONARY_FUNCTIONS] = {sizeof(struct function_entry), 10},
    [DICTIONARY_STACKS] = {sizeof(struct call_frame), 12},
    [DICTIONARY_OBJECTS] = {sizeof(struct accessed_object), 8},
    [DICTIONARY_LABELS] = {sizeof(const char *), 6},
};

struct dictionary {
    char *chunks[DICTIONARY_TABLES][MAX_CHUNKS];
    uint32_t sizes[DICTIONARY_TABLES];
    VEC(char *) text_chunks;
    char *text_next;
    size_t text_room;
    size_t text_bytes;
    struct namesakes namesakes;
    struct map labels;   /* by hash */
    struct map kept;     /* by hash */
    struct map formulas; /* by the address of the kept text */
};

static void *entry(const struct dictionary *dictionary, enum dictionary_table table, uint32_t id)
{
    const unsigned bits = layouts[table].chunk_bits;
    return dictionary->chunks[table][id >> bits] +
           (id & ((1U << bits) - 1)) * layouts[table].item_size;
}

/* NULL unless `id` is the next one, and there is room for it. */
static void *append(struct dictionary *dictionary, enum dictionary_table table, uint32_t id)
{
    const unsigned bits = layouts[table].chunk_bits;
    if (id != dictionary->sizes[table] || id >> bits >= MAX_CHUNKS)
        return NULL;
    char **chunk = &dictionary->chunks[table][id >> bits];
    if (!*chunk)
        *chunk = xreallocarray(NULL, (size_t)1 << bits, layouts[table].item_size);
    dictionary->sizes[table]++;
    return entry(dictionary, table, id);
}

static const char *copy_text(struct dictionary *dictionary, const char *text)
{
    const size_t size = strlen(text) + 1;
    if (size > dictionary->text_room) {
        const size_t room = size > TEXT_CHUNK_BYTES ? size : TEXT_CHUNK_BYTES;
        if (dictionary->text_bytes + room > MAX_TEXT_BYTES)
            return unknown;
        dictionary->text_bytes += room;
        dictionary->text_room = room;
        dictionary->text_next = xreallocarray(NULL, room, 1);
        vec_push(&dictionary->text_chunks, dictionary->text_next);
    }
    const char *copy = memcpy(dictionary->text_next, text, size);
    dictionary->text_next += size;
    dictionary->text_room -= size;
    return copy;
}

static void finish(void *object)
{
    struct dictionary *dictionary = object;
    for (size_t table = 0; table < DICTIONARY_TABLES; table++)
        for (size_t i = 0; i < MAX_CHUNKS; i++)
            free(dictionary->chunks[table][i]);
    vec_each (chunk, &dictionary->text_chunks)
        free(*chunk);
    vec_free(&dictionary->text_chunks);
    map_each (slot, &dictionary->formulas)
        formula_free(slot->pointer);
    map_free(&dictionary->formulas);
    namesakes_free(&dictionary->namesakes);
    map_free(&dictionary->labels);
    map_free(&dictionary->kept);
}

struct dictionary *dictionary_create(void)
{
    struct dictionary *dictionary = refcount_create(sizeof(*dictionary), finish);
    dictionary_add_module(dictionary, &(struct module_record){.path = unknown, .build_id = ""});
    dictionary_add_function(
        dictionary, &(struct function_record){.name = unknown, .nameless = true, .file = ""});
    dictionary_add_object(dictionary, &(struct object_record){.name = unknown, .module = ""});
    *(struct call_frame *)append(dictionary, DICTIONARY_STACKS, 0) = (struct call_frame){0};
    *(const char **)append(dictionary, DICTIONARY_LABELS, 0) = "";
    *(const char **)append(dictionary, DICTIONARY_LABELS, OTHER_LABEL) = "[other]";
    return dictionary;
}

uint32_t dictionary_size(const struct dictionary *dictionary, enum dictionary_table table)
{
    return dictionary->sizes[table];
}

uint32_t dictionary_check(const struct dictionary *dictionary, enum dictionary_table table,
                          uint32_t id)
{
    return id < dictionary->sizes[table] ? id : 0;
}

void dictionary_add_module(struct dictionary *dictionary, const struct module_record *record)
{
    struct module *module = append(dictionary, DICTIONARY_MODULES, record->id);
    if (!module)
        return;
    const char *path = copy_text(dictionary, record->path);
    *module = (struct module){.id = record->id,
                              .path = path,
                              .name = text_base_name(path),
                              .build_id = copy_text(dictionary, record->build_id),
                              .kernel = record->kernel};
}

void dictionary_add_function(struct dictionary *dictionary, const struct function_record *record)
{
    struct function_entry *added = append(dictionary, DICTIONARY_FUNCTIONS, record->id);
    if (!added)
        return;
    struct function *function = &added->function;
    const uint32_t module = dictionary_check(dictionary, DICTIONARY_MODULES, record->module);
    *function = (struct function){.id = record->id,
                                  .inlined = record->inlined,
                                  .nameless = record->nameless,
                                  .name = copy_text(dictionary, record->name),
                                  .module = entry(dictionary, DICTIONARY_MODULES, module),
                                  .start = record->start,
                                  .file = dictionary_keep(dictionary, record->file),
                                  .line = record->line,
                                  .language = record->language < LANGUAGE_COUNT
                                                  ? (enum language)record->language
                                                  : LANGUAGE_UNKNOWN};
    function->origin = function->module->kernel ? ORIGIN_KERNEL
                                                : code_origin_of(function->name, function->nameless,
                                                                 function->module->name);
    if (function->origin != ORIGIN_KERNEL && python_owns_path(function->module->path))
        function->origin = ORIGIN_RUNTIME;
    added->definition = namesakes_add(&dictionary->namesakes, function);
}

void dictionary_add_stack(struct dictionary *dictionary, const struct stack_record *record)
{
    struct call_frame frame = {
        .caller = dictionary_check(dictionary, DICTIONARY_STACKS, record->caller),
        .function = dictionary_check(dictionary, DICTIONARY_FUNCTIONS, record->function),
    };
    const struct call_frame *caller = dictionary_frame(dictionary, frame.caller);
    const bool inlined = frame.caller && dictionary_function(dictionary, frame.function)->inlined;
    frame.owner = inlined ? caller->owner : frame.function;
    frame.depth = caller->depth + 1;
    if (frame.depth > STACK_MAX_DEPTH) {
        frame.caller = caller->caller;
        frame.depth = STACK_MAX_DEPTH;
    }
    struct call_frame *added = append(dictionary, DICTIONARY_STACKS, record->id);
    if (added)
        *added = frame;
}

void dictionary_add_object(struct dictionary *dictionary, const struct object_record *record)
{
    struct accessed_object *object = append(dictionary, DICTIONARY_OBJECTS, record->id);
    if (object)
        *object = (struct accessed_object){.name = copy_text(dictionary, record->name),
                                           .module = dictionary_keep(dictionary, record->module),
                                           .kind = record->kind};
}

uint32_t dictionary_add_label(struct dictionary *dictionary, const char *text)
{
    if (!*text)
        return 0;
    const uint64_t hash = hash_bytes(text, strlen(text));
    uint32_t id = (uint32_t)map_get(&dictionary->labels, hash);
    if (id)
        return strcmp(dictionary_label(dictionary, id), text) == 0 ? id : OTHER_LABEL;
    id = dictionary->sizes[DICTIONARY_LABELS];
    const char **label = append(dictionary, DICTIONARY_LABELS, id);
    if (!label)
        return OTHER_LABEL;
    *label = copy_text(dictionary, text);
    map_put(&dictionary->labels, hash, id);
    return id;
}

const char *dictionary_keep(struct dictionary *dictionary, const char *text)
{
    const uint64_t hash = hash_bytes(text, strlen(text));
    const char *kept = map_get_pointer(&dictionary->kept, hash);
    if (kept && strcmp(kept, text) == 0)
        return kept;
    kept = copy_text(dictionary, text);
    if (kept != unknown)
        map_put_pointer(&dictionary->kept, hash, (void *)kept);
    return kept;
}

const struct formula *dictionary_keep_formula(struct dictionary *dictionary, const char *text)
{
    const uintptr_t key = (uintptr_t)dictionary_keep(dictionary, text);
    struct formula *formula = map_get_pointer(&dictionary->formulas, key);
    if (!formula && dictionary->formulas.count < MAX_FORMULAS) {
        struct error ignored;
        formula = formula_parse(text, &ignored);
        map_put_pointer(&dictionary->formulas, key, formula);
    }
    return formula;
}

const struct function *dictionary_function(const struct dictionary *dictionary, uint32_t id)
{
    return entry(dictionary, DICTIONARY_FUNCTIONS, id);
}

const char *dictionary_function_label(const struct function *function, uint32_t function_count)
{
    const struct definition *definition = ((const struct function_entry *)function)->definition;
    return definition ? definition_label(definition, function_count) : function->name;
}

const struct call_frame *dictionary_frame(const struct dictionary *dictionary, uint32_t stack)
{
    return entry(dictionary, DICTIONARY_STACKS, stack);
}

const struct function *dictionary_owner(const struct dictionary *dictionary, uint32_t stack)
{
    return dictionary_function(dictionary, dictionary_frame(dictionary, stack)->owner);
}

const struct accessed_object *dictionary_object(const struct dictionary *dictionary, uint32_t id)
{
    return entry(dictionary, DICTIONARY_OBJECTS, id);
}

const char *dictionary_label(const struct dictionary *dictionary, uint32_t id)
{
    return *(const char **)entry(dictionary, DICTIONARY_LABELS, id);
}
