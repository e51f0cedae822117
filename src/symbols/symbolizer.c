#include "symbols/symbolizer.h"

#include "symbols/annotate/annotate.h"
#include "symbols/files/debuginfod.h"
#include "symbols/missing_symbols_hint.h"
#include "symbols/process/data_objects.h"
#include "symbols/unwind/unwind.h"

struct symbolizer {
    struct locator locator;
    struct unwind_cache unwind_cache;
    struct data_objects data_objects;
};

struct symbolizer *symbolizer_create(void)
{
    struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));
    locator_init(&symbolizer->locator);
    symbolizer->unwind_cache.locator = &symbolizer->locator;
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    data_objects_free(&symbolizer->data_objects);
    unwind_cache_clear(&symbolizer->unwind_cache);
    locator_free(&symbolizer->locator);
    free(symbolizer);
}

void symbolizer_load_maps(struct symbolizer *symbolizer, pid_t pid, const char *maps)
{
    process_table_load_maps(&symbolizer->locator.processes, pid, maps);
}

void symbolizer_map(struct symbolizer *symbolizer, pid_t pid, const struct mapping *mapping)
{
    process_table_map(&symbolizer->locator.processes, pid, mapping);
}

void symbolizer_fork(struct symbolizer *symbolizer, pid_t parent, pid_t child)
{
    process_table_fork(&symbolizer->locator.processes, parent, child);
}

void symbolizer_exec(struct symbolizer *symbolizer, pid_t pid)
{
    process_table_exec(&symbolizer->locator.processes, pid);
}

void symbolizer_exit(struct symbolizer *symbolizer, pid_t pid)
{
    process_table_exit(&symbolizer->locator.processes, pid);
}

void symbolizer_expect_kernel(struct symbolizer *symbolizer)
{
    kernel_code_prepare(&symbolizer->locator.kernel);
}

void symbolizer_await_kernel(struct symbolizer *symbolizer)
{
    kernel_code_await(&symbolizer->locator.kernel);
}

void symbolizer_refresh(struct symbolizer *symbolizer)
{
    locator_refresh(&symbolizer->locator);
}

struct code_location symbolizer_locate(struct symbolizer *symbolizer, pid_t pid, uint64_t address,
                                       bool in_kernel)
{
    struct locator *locator = &symbolizer->locator;
    return in_kernel ? locator_kernel(locator, address)
                     : locator_user(locator, process_table_find(&locator->processes, pid), address);
}

const struct code_module *symbolizer_module(const struct symbolizer *symbolizer, uint32_t id)
{
    const struct registry *registry = &symbolizer->locator.registry;
    return id && id <= registry->modules.count ? &registry->modules.items[id - 1]->public : NULL;
}

const struct code_function *symbolizer_function(const struct symbolizer *symbolizer, uint32_t id)
{
    const struct registry *registry = &symbolizer->locator.registry;
    return id && id <= registry->functions.count ? &registry->functions.items[id - 1]->public
                                                 : NULL;
}

size_t symbolizer_unwind(struct symbolizer *symbolizer, const struct stack_capture *capture,
                         const struct code_function *frames[STACK_MAX_FRAMES])
{
    return unwind_stack(&symbolizer->unwind_cache, capture, frames);
}

const struct code_function *symbolizer_truncated(struct symbolizer *symbolizer)
{
    return &registry_truncated(&symbolizer->locator.registry)->public;
}

const struct code_function *symbolizer_guest(struct symbolizer *symbolizer)
{
    struct registry *registry = &symbolizer->locator.registry;
    struct module_info *module = registry_module(registry, MODULE_UNKNOWN, "[guest]", "", 0);
    return &registry_placeholder(registry, module, "[guest]", false)->public;
}

uint64_t symbolizer_register_mask(void)
{
    return abi_register_mask();
}

void symbolizer_note_stack(struct symbolizer *symbolizer, pid_t pid, uint64_t stack_pointer,
                           const char *thread_name)
{
    data_objects_note_stack(process_table_find(&symbolizer->locator.processes, pid), stack_pointer,
                            thread_name);
}

const struct data_object *symbolizer_locate_data(struct symbolizer *symbolizer, pid_t pid,
                                                 uint64_t address)
{
    struct locator *locator = &symbolizer->locator;
    return data_objects_locate(&symbolizer->data_objects, locator,
                               process_table_find(&locator->processes, pid), address);
}

char *symbolizer_advice(struct symbolizer *symbolizer, const struct code_module *module)
{
    return missing_symbols_hint(&symbolizer->locator, (const struct module_info *)module);
}

char *symbolizer_progress(struct symbolizer *symbolizer)
{
    struct downloads *downloads = symbolizer->locator.downloads;
    return downloads ? downloads_progress(downloads) : NULL;
}

struct listing *symbolizer_annotate(struct symbolizer *symbolizer, uint32_t function)
{
    return annotate_function(&symbolizer->locator.registry, function);
}
