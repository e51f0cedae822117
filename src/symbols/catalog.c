#include "symbols/catalog.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

static const char unknown_name[] = "[unknown]";

void catalog_init(struct catalog *catalog)
{
    *catalog = (struct catalog){0};
    pthread_mutex_init(&catalog->lock, NULL);
}

void catalog_free(struct catalog *catalog)
{
    vec_each (function, &catalog->functions)
        free(*function);
    vec_each (module, &catalog->modules) {
        map_free(&(*module)->functions);
        free(*module);
    }
    vec_free(&catalog->functions);
    vec_free(&catalog->modules);
    map_free(&catalog->modules_by_key);
    pthread_mutex_destroy(&catalog->lock);
}

static struct module *intern_module(struct catalog *catalog, enum module_kind kind,
                                    const char *path, const char *build_id, uint64_t variant)
{
    const size_t path_size = strlen(path) + 1;
    const size_t build_id_size = strlen(build_id) + 1;
    const uint64_t parts[] = {kind, hash_bytes(path, path_size),
                              hash_bytes(build_id, build_id_size), variant};
    const uint64_t key = hash_bytes(parts, sizeof(parts));
    struct module *module = map_get_pointer(&catalog->modules_by_key, key);
    if (module || (catalog->modules.count >= CATALOG_MAX_MODULES && kind != MODULE_UNKNOWN))
        return module;
    module = xcalloc(1, sizeof(*module) + path_size + build_id_size);
    char *strings = (char *)(module + 1);
    module->kind = kind;
    module->public =
        (struct code_module){.id = (uint32_t)catalog->modules.count + 1,
                             .path = memcpy(strings, path, path_size),
                             .build_id = memcpy(strings + path_size, build_id, build_id_size),
                             .kernel = kind == MODULE_KERNEL};
    vec_push(&catalog->modules, module);
    map_put_pointer(&catalog->modules_by_key, key, module);
    return module;
}

struct module *catalog_module(struct catalog *catalog, enum module_kind kind, const char *path,
                              const char *build_id, uint64_t variant)
{
    struct module *module = intern_module(catalog, kind, path, build_id, variant);
    return module ? module : intern_module(catalog, MODULE_UNKNOWN, unknown_name, "", 0);
}

static struct function *append_function(struct catalog *catalog, struct module *module,
                                        uint64_t key, const char *name, struct function description)
{
    const size_t size = strlen(name) + 1;
    struct function *function = xcalloc(1, sizeof(*function) + size);
    *function = description;
    function->public.id = (uint32_t)catalog->functions.count + 1;
    function->public.module = &module->public;
    function->public.name = memcpy(function + 1, name, size);
    function->code_start = description.public.start;
    pthread_mutex_lock(&catalog->lock);
    vec_push(&catalog->functions, function);
    pthread_mutex_unlock(&catalog->lock);
    map_put_pointer(&module->functions, key, function);
    return function;
}

struct function *catalog_placeholder(struct catalog *catalog, struct module *module,
                                     const char *name, bool nameless)
{
    const uint64_t key = hash_bytes(name, strlen(name));
    struct function *function = module_function(module, key);
    return function ? function
                    : append_function(catalog, module, key, name,
                                      (struct function){.public.nameless = nameless});
}

static struct function *unknown_placeholder(struct catalog *catalog, const char *name,
                                            bool nameless)
{
    return catalog_placeholder(
        catalog, catalog_module(catalog, MODULE_UNKNOWN, unknown_name, "", 0), name, nameless);
}

struct function *catalog_unknown(struct catalog *catalog)
{
    return unknown_placeholder(catalog, unknown_name, true);
}

struct function *catalog_truncated(struct catalog *catalog)
{
    return unknown_placeholder(catalog, "[truncated]", false);
}

struct function *catalog_add_function(struct catalog *catalog, struct module *module, uint64_t key,
                                      char *name, struct function description)
{
    struct function *function = catalog->functions.count < CATALOG_MAX_FUNCTIONS
                                    ? append_function(catalog, module, key, name, description)
                                    : catalog_unknown(catalog);
    free(name);
    return function;
}

struct function *catalog_nameless(struct catalog *catalog, struct module *module, uint64_t start,
                                  uint64_t size)
{
    /* Apart from the named function that debug information may later reveal at this address. */
    const uint64_t key = ~start;
    struct function *function = module_function(module, key);
    if (function)
        return function;
    return catalog_add_function(
        catalog, module, key,
        xasprintf("%s+0x%" PRIx64, text_base_name(module->public.path), start),
        (struct function){.public = {.start = start, .nameless = true}, .code_size = size});
}
