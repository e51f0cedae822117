#include "symbols/unwind/unwind_cache.h"

#include "base/text/text.h"
#include "symbols/dwarf/inlines.h"
#include "symbols/elf/binary.h"

void unwind_cache_clear(struct unwind_cache *cache)
{
    vec_each (module, &cache->locator->loaded)
        map_free(&(*module)->unwind_index);
    vec_each (entry, &cache->entries) {
        free((*entry)->rule);
        free((*entry)->inlined);
        free(*entry);
    }
    vec_free(&cache->entries);
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

/* Entry points whose unwind information does not say that they have no caller. */
static bool is_entry_point(const char *name)
{
    static const char *const names[] = {
        "_start",
        "_dl_start_user",
        "runtime.goexit",
        "runtime.rt0_go",
        "runtime.goexit.abi0",
        "runtime.mstart",
        "runtime.rt0_go.abi0",
        "runtime.mstart.abi0",
        NULL,
    };
    return is_among(name, names);
}

/* Few C libraries keep frame pointers, so a whole chain ends in one of these. Without the library's
 * symbols, any of its static functions may be one. */
static bool is_startup(const struct code_function *function, bool is_return)
{
    static const char *const names[] = {
        "main", "__libc_start_call_main", "__libc_start_main", "start_thread", NULL,
    };
    const char *file = text_base_name(function->module->path);
    return is_among(function->name, names) ||
           (is_return && function->nameless &&
            (text_starts_with(file, "libc.so") || text_starts_with(file, "ld-musl")));
}

static bool lacks_frame(const struct elf_image *image, const struct cfi_rule *rule)
{
    const struct abi *abi = abi_of(!image->is_64);
    /* Go keeps frame pointers without saying so. */
    if (!abi || !rule || rule->is_signal_frame || elf_section_named(image, ".go.buildinfo"))
        return false;
    if (abi->link_register == NO_REGISTER)
        return rule->cfa.kind == RECOVER_REGISTER && rule->cfa.source == abi->stack_pointer;
    for (size_t i = 0; i < rule->count; i++)
        if (rule->registers[i].target == abi->frame_pointer)
            return false;
    return true;
}

static const struct code_function *inlined_function(struct registry *registry,
                                                    struct module_info *module, const char *stored)
{
    const uint64_t key = hash_bytes(stored, strlen(stored));
    struct function_info *function = module_function(module, key);
    if (function)
        return &function->public;
    /* Names that demangle alike, such as the instances of a Rust generic, are one function. */
    char *name = binary_demangle(module->binary, stored);
    const uint64_t name_key = hash_bytes(name, strlen(name));
    function = module_function(module, name_key);
    if (function)
        free(name);
    else
        function = registry_add_function(registry, module, name_key, name,
                                         (struct function_info){.public.inlined = true});
    map_put_pointer(&module->functions, key, function);
    return &function->public;
}

static void find_inlined(struct locator *locator, struct module_address where,
                         struct unwind_info *info)
{
    struct module_info *module = where.module;
    if (!module->inlines) {
        uint64_t in_use = 0;
        vec_each (other, &locator->loaded)
            in_use += inlines_size((*other)->inlines);
        module->inlines = inlines_open(binary_dwarf_image(module->binary), &module->fs,
                                       module->public.path, in_use);
    }
    info->inlines_pending = !inlines_are_ready(module->inlines);
    const char *names[INLINES_MAX_DEPTH];
    const size_t count =
        info->inlines_pending ? 0 : inlines_at(module->inlines, where.address, names);
    if (count)
        info->inlined = xcalloc(count, sizeof(const struct code_function *));
    for (size_t i = count; i-- > 0;)
        info->inlined[info->inlined_count++] =
            inlined_function(&locator->registry, module, names[i]);
}

static void inspect_code(struct module_address where, struct unwind_info *info)
{
    const struct elf_image *image = binary_image(where.module->binary);
    const struct abi *abi = abi_of(!image->is_64);
    uint8_t code[ABI_CALL_SIZE + ABI_SIGRETURN_SIZE] = {0};
    const struct file_range stored = elf_range_at(image, where.address - ABI_CALL_SIZE);
    file_range_read(stored, 0, code, stored.size < sizeof(code) ? stored.size : sizeof(code));
    info->follows_call = abi && abi->ends_in_call(code);
    info->is_sigreturn = abi && abi->sigreturn &&
                         memcmp(code + ABI_CALL_SIZE, abi->sigreturn, abi->sigreturn_size) == 0;
}

static struct unwind_info *create_info(struct locator *locator, struct module_address where,
                                       bool is_return)
{
    struct unwind_info *info = xcalloc(1, sizeof(*info));
    if (is_return)
        inspect_code(where, info);
    where.address -= is_return && !info->is_sigreturn;
    info->function = &locator_function_at(locator, where)->public;
    info->rule = binary_rule_at(where.module->binary, where.address);
    info->is_outermost = is_entry_point(info->function->name);
    info->is_startup = is_startup(info->function, is_return);
    info->lacks_frame =
        !info->is_sigreturn && lacks_frame(binary_image(where.module->binary), info->rule);
    info->inlines_pending = true;
    return info;
}

const struct unwind_info *unwind_cache_get(struct unwind_cache *cache, struct module_address where,
                                           bool is_return)
{
    const uint64_t key = where.address << 1 | is_return;
    struct unwind_info *info = map_get_pointer(&where.module->unwind_index, key);
    if (!info) {
        info = create_info(cache->locator, where, is_return);
        vec_push(&cache->entries, info);
        map_put_pointer(&where.module->unwind_index, key, info);
    }
    where.address -= is_return && !info->is_sigreturn;
    if (info->inlines_pending)
        find_inlined(cache->locator, where, info);
    return info;
}
