#include "model/storage/namesakes.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

/* What follows the name in each longer label. */
static const struct {
    unsigned parts; /* of the path, from its end; 0 is all */
    bool line;
} qualifiers[] = {{1, false}, {2, false}, {1, true}, {0, true}};

struct definition {
    const struct function *function;
    char *labels[COUNT_OF(qualifiers)];
    _Atomic uint32_t needed_from[COUNT_OF(qualifiers)]; /* a function's id, or 0 */
};

static char *qualify(const struct function *function, size_t level)
{
    const char *file = function->file + strlen(function->file);
    for (unsigned parts = 0; file > function->file; file--)
        if (file[-1] == '/' && ++parts == qualifiers[level].parts)
            break;
    return qualifiers[level].line && function->line
               ? xasprintf("%s [%s:%u]", function->name, file, function->line)
               : xasprintf("%s [%s]", function->name, file);
}

static uint64_t key_of(uint64_t seed, const char *text)
{
    return hash_number(seed) ^ hash_bytes(text, strlen(text));
}

static void lengthen(struct namesakes *namesakes, struct definition *definition, size_t level,
                     uint32_t newest);

/* Takes a label, which has `level` as the next longer one, or makes both its bearers grow. */
static void claim(struct namesakes *namesakes, struct definition *definition, const char *label,
                  size_t level, uint32_t newest)
{
    const uint64_t key = key_of(map_pair(definition->function->module->id, (uint32_t)level), label);
    struct definition *holder = map_get_pointer(&namesakes->holders, key);
    if (!holder) {
        map_put_pointer(&namesakes->holders, key, definition);
        return;
    }
    lengthen(namesakes, holder, level, newest);
    lengthen(namesakes, definition, level, newest);
}

static void lengthen(struct namesakes *namesakes, struct definition *definition, size_t level,
                     uint32_t newest)
{
    if (level == COUNT_OF(qualifiers) || definition->labels[level])
        return;
    definition->labels[level] = qualify(definition->function, level);
    definition->needed_from[level] = newest;
    claim(namesakes, definition, definition->labels[level], level + 1, newest);
}

const struct definition *namesakes_add(struct namesakes *namesakes, const struct function *function)
{
    if (!*function->file)
        return NULL;
    const uint64_t key = key_of(
        key_of(map_pair(function->module->id, function->line), function->file), function->name);
    struct definition *definition = map_get_pointer(&namesakes->definitions, key);
    if (!definition) {
        definition = xcalloc(1, sizeof(*definition));
        definition->function = function;
        map_put_pointer(&namesakes->definitions, key, definition);
        claim(namesakes, definition, function->name, 0, function->id);
    }
    return definition;
}

void namesakes_free(struct namesakes *namesakes)
{
    map_each (slot, &namesakes->definitions) {
        struct definition *definition = slot->pointer;
        for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
            free(definition->labels[i]);
        free(definition);
    }
    map_free(&namesakes->definitions);
    map_free(&namesakes->holders);
}

const char *definition_label(const struct definition *definition, uint32_t function_count)
{
    for (size_t level = COUNT_OF(qualifiers); level-- > 0;) {
        const uint32_t from = definition->needed_from[level];
        if (from && from < function_count)
            return definition->labels[level];
    }
    return definition->function->name;
}
