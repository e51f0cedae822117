#include "symbols/unwind/unwind_cache.h"

#include "base/text/text.h"
#include "symbols/elf/binary.h"
#include "symbols/process/definitions.h"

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
    outer_frames_free(&cache->outer);
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

/* Entry points whose unwind information does not say that they have no caller. Go's mcall and
 * morestack leave a goroutine that may by now be running on another thread. */
static bool is_entry_point(const char *name)
{
    static const char *const names[] = {
        "_start",
        "_dl_start_user",

        "make_fcontext",
        "runtime.goexit",
        "runtime.rt0_go",
        "runtime.mstart",
        "runtime.mcall",
        "runtime.morestack",
        NULL,
    };
    const size_t suffix = text_ends_with(name, ".abi0") ? strlen(".abi0") : 0;
    char *plain = xstrndup(name, strlen(name) - suffix);
    const bool found = is_among(plain, names);
    free(plain);
    return found;
}

/* Few C libraries keep frame pointers, so a whole chain ends in one of these. Without the library's
 * symbols, any of its static functions may be one. */
static bool is_startup(const struct code_function *function, bool is_return)
{
    static const char *const names[] = {
        "main",         "__libc_start_call_main", "__libc_start_main",
        "start_thread", "libc_start_main_stage2", NULL,
    };
    const char *file = text_base_name(function->module->path);
    return is_among(function->name, names) ||
           (is_return && function->nameless &&
            (text_starts_with(file, "libc.so") || text_starts_with(file, "ld-musl")));
}

static bool lacks_frame(const struct elf_image *image, const struct cfi_rule *rule)
{
    const struct abi *abi = abi_of(!image->is_64);
    if (!abi || !rule || rule->is_signal_frame)
        return false;
    if (abi->link_register == NO_REGISTER)
        return rule->cfa.kind == RECOVER_REGISTER && rule->cfa.source == abi->stack_pointer;
    for (size_t i = 0; i < rule->count; i++)
        if (rule->registers[i].target == abi->frame_pointer)
            return false;
    return true;
}

/* The rule that Go's linker would have written into .debug_frame. */
static struct cfi_rule *go_rule(const struct abi *abi, int32_t frame_size)
{
    if (!abi || frame_size < 0 || frame_size > INT32_MAX / 2)
        return NULL;
    const bool pushes = abi->link_register == NO_REGISTER;
    const int32_t size = frame_size + (pushes ? (int32_t)abi->word_size : 0);
    struct cfi_rule *rule = xcalloc(1, sizeof(*rule) + sizeof(*rule->registers));
    rule->cfa =
        (struct recovery){.kind = RECOVER_REGISTER, .source = abi->stack_pointer, .offset = size};
    rule->return_register = pushes ? abi->pc : abi->link_register;
    rule->count = size != 0;
    rule->registers[0] = (struct recovery){.target = rule->return_register,
                                           .kind = RECOVER_AT_OFFSET,
                                           .offset = pushes ? frame_size - size : -size};
    return rule;
}

/* Names that demangle alike and are defined in one place, such as the instances of a Rust generic,
 * are one function. Units may spell the folder of a header differently. */
static const struct code_function *register_inlined(struct registry *registry,
                                                    struct module_info *module,
                                                    const struct inlined_function *inlined)
{
    const struct function_source *source = &inlined->source;
    char *name = binary_demangle(module->binary, inlined->name);
    const char *file = source->file ? text_base_name(source->file) : "";
    const uint64_t key =
        hash_bytes(name, strlen(name)) ^ hash_number(hash_bytes(file, strlen(file)) + source->line);
    const struct function_info *known = module_function(module, key);
    if (known) {
        free(name);
        return &known->public;
    }
    const struct function_info description = {.public = {.inlined = true,
                                                         .file = source->file,
                                                         .line = source->line,
                                                         .language = source->language}};
    return &registry_add_function(registry, module, key, name, description)->public;
}

static void find_inlined(struct locator *locator, struct module_address where,
                         struct unwind_info *info)
{
    struct inlines *inlines = definitions_load(locator, where.module);
    struct inlined_function *found[INLINES_MAX_DEPTH];
    const size_t count = inlines ? inlines_at(inlines, where.address, found) : 0;
    info->inlines_pending = !inlines;
    if (count)
        info->inlined = xcalloc(count, sizeof(const struct code_function *));
    for (size_t i = count; i-- > 0;) {
        if (!found[i]->function)
            found[i]->function = register_inlined(&locator->registry, where.module, found[i]);
        info->inlined[info->inlined_count++] = found[i]->function;
    }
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

/* makecontext gives a new stack a return address that no call made: the start of a function of the
 * C library. */
static bool starts_context(struct locator *locator, struct module_address where)
{
    const struct symbol_range range = binary_function_at(where.module->binary, where.address);
    return range.start == where.address &&
           (text_starts_with(text_base_name(where.module->public.path), "libc.so") ||
            strcmp(locator_function_at(locator, where)->public.name, "__start_context") == 0);
}

static struct unwind_info *create_info(struct locator *locator, struct module_address where,
                                       bool is_return)
{
    struct unwind_info *info = xcalloc(1, sizeof(*info));
    if (is_return)
        inspect_code(where, info);
    info->starts_context =
        is_return && !info->follows_call && !info->is_sigreturn && starts_context(locator, where);
    where.address -= is_return && !info->is_sigreturn && !info->starts_context;
    info->function = &locator_function_at(locator, where)->public;
    info->rule = binary_rule_at(where.module->binary, where.address);
    const struct elf_image *image = binary_image(where.module->binary);
    struct go_frame go = {0};
    info->is_go = go_table_frame_at(binary_go_table(where.module->binary), where.address, &go);
    info->switches_stack = go.switches_stack;
    if (info->is_go && !info->rule)
        info->rule = go_rule(abi_of(!image->is_64), go.size);
    info->is_outermost = is_entry_point(info->function->name);
    info->is_startup = info->starts_context || is_startup(info->function, is_return);
    info->lacks_frame = !info->is_sigreturn && !info->is_go && lacks_frame(image, info->rule);
    info->inlines_pending = !info->starts_context;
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
