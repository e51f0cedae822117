#include "symbols/process/data_objects.h"

#include <string.h>

#include "base/text/text.h"
#include "symbols/elf/binary.h"

enum {
    CODE_SEARCH_BACK = 8, /* regions between a file's code and its variables */
    CODE_SEARCH_AHEAD = 2,
    STACK_GROWTH = 8 << 20,
    MAX_OBJECTS = 1 << 16, /* later ones are "[unknown]" */
    MAX_STACKS = 1 << 15,
};

void data_objects_free(struct data_objects *objects)
{
    map_each (slot, &objects->by_key)
        free(slot->pointer);
    map_free(&objects->by_key);
}

static const struct data_object *intern(struct data_objects *objects, enum data_kind kind,
                                        const char *name, const char *module);

static const struct data_object *add_object(struct data_objects *objects, uint64_t key,
                                            struct data_object description)
{
    if (objects->by_key.count >= MAX_OBJECTS && description.kind != DATA_UNKNOWN)
        return intern(objects, DATA_UNKNOWN, "[unknown]", "");
    const size_t name_size = strlen(description.name) + 1;
    const size_t module_size = strlen(description.module) + 1;
    struct data_object *object = xcalloc(1, sizeof(*object) + name_size + module_size);
    char *strings = (char *)(object + 1);
    *object = (struct data_object){
        .id = (uint32_t)objects->by_key.count + 1,
        .kind = description.kind,
        .name = memcpy(strings, description.name, name_size),
        .module = memcpy(strings + name_size, description.module, module_size)};
    map_put_pointer(&objects->by_key, key, object);
    return object;
}

static const struct data_object *intern(struct data_objects *objects, enum data_kind kind,
                                        const char *name, const char *module)
{
    const uint64_t key =
        hash_number(hash_bytes(name, strlen(name)) + kind) ^ hash_bytes(module, strlen(module));
    const struct data_object *object = map_get_pointer(&objects->by_key, key);
    return object ? object : add_object(objects, key, (struct data_object){0, kind, name, module});
}

void data_objects_note_stack(struct process_maps *process, uint64_t stack_pointer,
                             const char *thread_name)
{
    const struct region *region =
        process ? address_space_find(process->space, stack_pointer) : NULL;
    /* A coroutine's stack may be a small part of the heap. */
    if (!region || (region->kind != MAPPING_ANONYMOUS && region->kind != MAPPING_STACK))
        return;
    char *known = map_get_pointer(&process->stacks, region->end);
    if (known ? strcmp(known, thread_name) == 0 : process->stacks.count >= MAX_STACKS)
        return;
    free(known);
    map_put_pointer(&process->stacks, region->end, xstrdup(thread_name));
}

/* A file's code tells where it was loaded, and so where its variables are, .bss included. */
static struct module_address find_in_image(struct locator *locator,
                                           const struct process_maps *process, uint64_t address)
{
    const struct region *own = address_space_find(process->space, address);
    for (int steps = CODE_SEARCH_AHEAD; steps >= -CODE_SEARCH_BACK; steps--) {
        struct region *code = address_space_near(process->space, address, steps);
        if (!code || !code->executable || code->kind != MAPPING_FILE || code->copy ||
            (own && own->file && strcmp(own->file->path, code->file->path) != 0))
            continue;
        /* The first and last pages may be shared with other segments. */
        const uint64_t middle = code->start + (code->end - code->start) / 2;
        struct module_address where = locator_translate(locator, process->pid, code, middle);
        where.address += address - middle;
        const Elf64_Phdr *segment =
            where.module ? elf_segment_at(binary_image(where.module->binary), where.address) : NULL;
        /* Anonymous memory anywhere but in .bss has replaced a library that was unloaded. */
        if (segment && (!own || own->kind == MAPPING_FILE ||
                        where.address - segment->p_vaddr >= segment->p_filesz))
            return where;
    }
    return (struct module_address){0};
}

static const struct data_object *locate_global(struct data_objects *objects,
                                               struct module_address where)
{
    const char *path = where.module->public.path;
    struct symbol_range range;
    if (binary_variable_at(where.module->binary, where.address, &range)) {
        const uint64_t key = hash_number(range.start) + where.module->public.id;
        const struct data_object *object = map_get_pointer(&objects->by_key, key);
        char *name = object ? NULL : binary_symbol_name(where.module->binary, &range);
        if (name)
            object = add_object(objects, key, (struct data_object){0, DATA_GLOBAL, name, path});
        free(name);
        if (object)
            return object;
    }
    return intern(objects, DATA_FILE, text_base_name(path), path);
}

static const struct data_object *locate_stack(struct data_objects *objects, const char *thread_name)
{
    char *name = thread_name ? xasprintf("[stack of %s]", thread_name) : xstrdup("[stack]");
    const struct data_object *object = intern(objects, DATA_STACK, name, "");
    free(name);
    return object;
}

const struct data_object *data_objects_locate(struct data_objects *objects, struct locator *locator,
                                              struct process_maps *process, uint64_t address)
{
    if (address > INT64_MAX)
        return intern(objects, DATA_KERNEL, "[kernel]", "");
    if (!process)
        return intern(objects, DATA_UNKNOWN, "[unknown]", "");
    const struct module_address where = find_in_image(locator, process, address);
    if (where.module)
        return locate_global(objects, where);
    const struct region *region = address_space_find(process->space, address);
    if (!region) {
        /* The fault that grows the stack comes before the record of its growth. */
        region = address_space_near(process->space, address, 1);
        if (!region || region->kind != MAPPING_STACK || region->start - address > STACK_GROWTH)
            return intern(objects, DATA_UNKNOWN, "[unknown]", "");
    }
    if (region->file && !region->copy)
        return intern(objects, DATA_FILE, text_base_name(region->file->path), region->file->path);
    const char *thread_name = map_get_pointer(&process->stacks, region->end);
    if (thread_name || region->kind == MAPPING_STACK)
        return locate_stack(objects, thread_name);
    if (region->kind == MAPPING_HEAP)
        return intern(objects, DATA_HEAP, "[heap]", "");
    return intern(objects, DATA_ANONYMOUS, "[anonymous]", "");
}
