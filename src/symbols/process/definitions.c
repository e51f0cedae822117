#include "symbols/process/definitions.h"

#include "symbols/elf/binary.h"

enum {
    SMALL_DWARF = 1 << 20,
    SMALL_DWARF_TOTAL = 4 << 20,
};

static uint64_t dwarf_in_use(const struct locator *locator)
{
    uint64_t total = 0;
    vec_each (module, &locator->loaded)
        total += inlines_size((*module)->inlines);
    return total;
}

struct inlines *definitions_load(struct locator *locator, struct module_info *module)
{
    if (!module->inlines) {
        const struct dwarf_origin origin = {binary_dwarf_image(module->binary),
                                            binary_shared_image(module->binary),
                                            module->public.path, &module->fs};
        module->inlines = inlines_open(&origin, dwarf_in_use(locator), !locator->in_a_hurry);
    }
    /* A file can wait, and must give the same stacks each time that it is opened. */
    if (locator->processes.files.recorded)
        inlines_await(module->inlines);
    return inlines_are_ready(module->inlines) ? module->inlines : NULL;
}

static bool is_dwarf_cheap(const struct locator *locator, const struct module_info *module)
{
    if (module->inlines)
        return true;
    const struct elf_image *image = binary_dwarf_image(module->binary);
    /* Debug files are mostly compressed, and the size of dwz's is not known until it is opened. */
    return image == binary_image(module->binary) &&
           dwarf_copy_size(image, DWARF_FOR_FUNCTIONS) <= SMALL_DWARF &&
           !elf_section_named(image, ".gnu_debugaltlink") &&
           dwarf_in_use(locator) < SMALL_DWARF_TOTAL;
}

void definitions_find(struct locator *locator, struct function_info *function)
{
    const struct code_function *known = &function->public;
    struct module_info *module = locator->registry.modules.items[known->module->id - 1];
    if (!module->binary || known->inlined || known->nameless || known->language || known->file)
        return;
    struct function_source source =
        go_table_source_at(binary_go_table(module->binary), known->start);
    struct inlines *dwarf = !source.language && is_dwarf_cheap(locator, module)
                                ? definitions_load(locator, module)
                                : NULL;
    if (dwarf)
        source = inlines_source_at(dwarf, known->start);
    if (!source.file && !source.language)
        source = binary_source_at(module->binary, known->start);
    pthread_mutex_lock(&locator->registry.lock);
    function->public.file = function->found_file = source.file;
    function->public.line = source.line;
    function->public.language = source.language;
    pthread_mutex_unlock(&locator->registry.lock);
}
