#include "symbols/registry.h"

#include <inttypes.h>
#include <string.h>

#include "base/text/text.h"

static const char unknown_name[] = "[unknown]";

void registry_init(struct registry *registry)
{
    *registry = (struct registry){0};
    pthread_mutex_init(&registry->lock, NULL);
}

void registry_free(struct registry *registry)
{
    vec_each (function, &registry->functions) {
        free((*function)->found_file);
        free(*function);
    }
    vec_each (module, &registry->modules) {
        map_free(&(*module)->functions);
        free((*module)->rejected_debug_file);
        free(*module);
    }
    vec_free(&registry->functions);
    vec_free(&registry->modules);
    map_free(&registry->modules_by_key);
    pthread_mutex_destroy(&registry->lock);
}

static struct module_info *intern_module(struct registry *registry, enum module_kind kind,
                                         const char *path, const char *build_id, uint64_t variant)
{
    const size_t path_size = strlen(path) + 1;
    const size_t build_id_size = strlen(build_id) + 1;
    const uint64_t parts[] = {kind, hash_bytes(path, path_size),
                              hash_bytes(build_id, build_id_size), variant};
    const uint64_t key = hash_bytes(parts, sizeof(parts));
    struct module_info *module = map_get_pointer(&registry->modules_by_key, key);
    if (module || (registry->modules.count >= REGISTRY_MAX_MODULES && kind != MODULE_UNKNOWN))
        return module;
    module = xcalloc(1, sizeof(*module) + path_size + build_id_size);
    char *strings = (char *)(module + 1);
    module->kind = kind;
    module->public =
        (struct code_module){.id = (uint32_t)registry->modules.count + 1,
                             .path = memcpy(strings, path, path_size),
                             .build_id = memcpy(strings + path_size, build_id, build_id_size),
                             .kernel = kind == MODULE_KERNEL};
    vec_push(&registry->modules, module);
    map_put_pointer(&registry->modules_by_key, key, module);
    return module;
}

static struct module_info *unknown_module(struct registry *registry)
{
    return intern_module(registry, MODULE_UNKNOWN, unknown_name, "", 0);
}

struct module_info *registry_module(struct registry *registry, enum module_kind kind,
                                    const char *path, const char *build_id, uint64_t variant)
{
    struct module_info *module = intern_module(registry, kind, path, build_id, variant);
    return module ? module : unknown_module(registry);
}

static struct function_info *append_function(struct registry *registry, struct module_info *module,
                                             uint64_t key, const char *name,
                                             struct function_info description)
{
    const size_t size = strlen(name) + 1;
    const char *file = description.public.file;
    const size_t file_size = file ? strlen(file) + 1 : 0;
    struct function_info *function = xcalloc(1, sizeof(*function) + size + file_size);
    *function = description;
    if (file)
        function->public.file = memcpy((char *)(function + 1) + size, file, file_size);
    function->public.id = (uint32_t)registry->functions.count + 1;
    function->public.module = &module->public;
    function->public.name = memcpy(function + 1, name, size);
    function->code_start = description.public.start;
    pthread_mutex_lock(&registry->lock);
    vec_push(&registry->functions, function);
    pthread_mutex_unlock(&registry->lock);
    map_put_pointer(&module->functions, key, function);
    return function;
}

struct function_info *registry_placeholder(struct registry *registry, struct module_info *module,
                                           const char *name, bool nameless)
{
    const uint64_t key = hash_bytes(name, strlen(name));
    struct function_info *function = module_function(module, key);
    return function ? function
                    : append_function(registry, module, key, name,
                                      (struct function_info){.public.nameless = nameless});
}

struct function_info *registry_unknown(struct registry *registry)
{
    return registry_placeholder(registry, unknown_module(registry), unknown_name, true);
}

struct function_info *registry_truncated(struct registry *registry)
{
    return registry_placeholder(registry, unknown_module(registry), "[truncated]", false);
}

struct function_info *registry_add_function(struct registry *registry, struct module_info *module,
                                            uint64_t key, char *name,
                                            struct function_info description)
{
    struct function_info *function = registry->functions.count < REGISTRY_MAX_FUNCTIONS
                                         ? append_function(registry, module, key, name, description)
                                         : registry_unknown(registry);
    free(name);
    return function;
}

struct function_info *registry_nameless(struct registry *registry, struct module_info *module,
                                        uint64_t start, uint64_t size)
{
    /* The key differs from that of a named function, which a debug file may later reveal here. */
    const uint64_t key = ~start;
    struct function_info *function = module_function(module, key);
    if (function)
        return function;
    return registry_add_function(
        registry, module, key,
        xasprintf("%s+0x%" PRIx64, text_base_name(module->public.path), start),
        (struct function_info){.public = {.start = start, .nameless = true}, .code_size = size});
}
