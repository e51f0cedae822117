#include "symbols/kernel/recorded_kernel.h"

#include <string.h>

#include "base/buffer.h"
#include "base/os/file.h"
#include "base/text/text.h"
#include "symbols/address_search.h"
#include "symbols/elf/binary.h"
#include "symbols/elf/demangle.h"
#include "symbols/files/debug_file.h"
#include "symbols/kernel/kallsyms.h"

/* perf's name for the kernel proper. A mapping adds the symbol whose address is its offset. */
#define KERNEL_PATH "[kernel.kallsyms]"

enum {
    MAX_RANGES = 1 << 14,
    MAX_CACHED_ADDRESSES = 1 << 18,
    NOTES_LIMIT = 64 << 10,
    FIRST_FUNCTION_WITHIN = 64, /* bytes of a module's start */
};

struct kernel_range {
    uint64_t start;
    uint64_t size;
    char *module;
    char *function; /* NULL for a module */
};

struct recorded_kernel {
    const struct recorded_files *files;
    struct kernel_range proper;
    char *anchor; /* "_text" or "_stext" */
    uint64_t anchor_address;
    char build_id[2 * ELF_BUILD_ID_LIMIT + 1];
    VEC(struct kernel_range) ranges; /* by start */
    struct map functions;            /* by address */

    bool searched;
    struct kallsyms *kallsyms;
    struct binary *vmlinux;
    uint64_t shift; /* from a recorded address to theirs, since each boot moves the kernel */
};

struct recorded_kernel *recorded_kernel_create(const struct recorded_files *files)
{
    return xmemdup(&(struct recorded_kernel){.files = files}, sizeof(struct recorded_kernel));
}

void recorded_kernel_destroy(struct recorded_kernel *kernel)
{
    if (!kernel)
        return;
    vec_each (range, &kernel->ranges) {
        free(range->module);
        free(range->function);
    }
    vec_free(&kernel->ranges);
    map_free(&kernel->functions);
    kallsyms_free(kernel->kallsyms);
    binary_free(kernel->vmlinux);
    free(kernel->anchor);
    free(kernel);
}

/* As kallsyms spells it: "[snd_hda]" for /lib/modules/.../snd-hda.ko.xz. */
static char *module_name(const char *path)
{
    const char *base = text_base_name(path);
    char *name = *base == '[' ? xstrdup(base) : xasprintf("[%.*s]", (int)strcspn(base, "."), base);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

static void add_range(struct recorded_kernel *kernel, struct kernel_range range)
{
    size_t at = vec_count_up_to(&kernel->ranges, range.start);
    if (at && kernel->ranges.items[at - 1].start == range.start) {
        free(kernel->ranges.items[--at].module);
        free(kernel->ranges.items[at].function);
    } else {
        vec_push(&kernel->ranges, range);
        memmove(kernel->ranges.items + at + 1, kernel->ranges.items + at,
                (kernel->ranges.count - 1 - at) * sizeof(range));
    }
    kernel->ranges.items[at] = range;
}

void recorded_kernel_map(struct recorded_kernel *kernel, const struct mapping *mapping,
                         bool is_function)
{
    const char *path = mapping->path;
    struct kernel_range range = {.start = mapping->start, .size = mapping->size};
    map_free(&kernel->functions);
    if (!is_function && text_starts_with(path, KERNEL_PATH)) {
        free(kernel->anchor);
        kernel->proper = range;
        kernel->anchor = xstrdup(path + strlen(KERNEL_PATH));
        kernel->anchor_address = mapping->offset;
        build_id_format(kernel->build_id, mapping->build_id, mapping->build_id_size);
    } else if (kernel->ranges.count < MAX_RANGES && (is_function || *path == '/' || *path == '[')) {
        range.function = is_function ? xstrdup(path) : NULL;
        range.module = !is_function
                           ? module_name(path)
                           : xstrdup(text_starts_with(path, "bpf_") ? "[bpf]" : "[kernel]");
        add_range(kernel, range);
    }
}

static bool running_kernel_has(const char *build_id)
{
    struct buffer notes = {0};
    char running[2 * ELF_BUILD_ID_LIMIT + 1] = "";
    file_read(&notes, NOTES_LIMIT, "/sys/kernel/notes");
    for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= notes.size;) {
        Elf64_Nhdr note;
        memcpy(&note, notes.bytes + at, sizeof(note));
        const uint64_t name = at + sizeof(note);
        const uint64_t contents = name + (note.n_namesz + UINT64_C(3)) / 4 * 4;
        at = contents + (note.n_descsz + UINT64_C(3)) / 4 * 4;
        if (at <= notes.size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
            memcmp(notes.bytes + name, "GNU", sizeof("GNU")) == 0 &&
            note.n_descsz <= ELF_BUILD_ID_LIMIT)
            build_id_format(running, (const uint8_t *)notes.bytes + contents, note.n_descsz);
    }
    buffer_free(&notes);
    return strcmp(running, build_id) == 0;
}

/* Takes over `kallsyms`. */
static bool adopt_kallsyms(struct recorded_kernel *kernel, struct kallsyms *kallsyms)
{
    const uint64_t anchor = kallsyms_anchor(kallsyms, kernel->anchor);
    /* Without a build-id, only the same address shows that it is the same kernel. */
    if (!anchor || (!*kernel->build_id && anchor != kernel->anchor_address)) {
        kallsyms_free(kallsyms);
        return false;
    }
    kernel->kallsyms = kallsyms;
    kernel->shift = anchor - kernel->anchor_address;
    return true;
}

static bool use_running_kernel(struct recorded_kernel *kernel)
{
    const bool same = *kernel->build_id ? running_kernel_has(kernel->build_id)
                                        : recorded_on_this_kernel(kernel->files);
    return same && adopt_kallsyms(kernel, kallsyms_load(KALLSYMS_FIXED));
}

static bool use_cached_kallsyms(struct recorded_kernel *kernel)
{
    const int fd = recorded_files_open_cached(kernel->files, kernel->build_id, "kallsyms");
    FILE *text = fd < 0 ? NULL : fdopen(fd, "r");
    if (!text)
        return false;
    struct kallsyms *kallsyms = kallsyms_parse(text, NULL, KALLSYMS_ALL);
    fclose(text);
    return adopt_kallsyms(kernel, kallsyms);
}

static struct elf_image *find_vmlinux(const struct recorded_kernel *kernel)
{
    static const struct {
        const char *before;
        const char *after;
    } places[] = {{"/usr/lib/debug/boot/vmlinux-", ""},
                  {"/usr/lib/debug/lib/modules/", "/vmlinux"},
                  {"/boot/vmlinux-", ""},
                  {"/lib/modules/", "/build/vmlinux"}};
    const struct target_fs *root = recorded_files_root(kernel->files);
    const char *release = recorded_files_origin(kernel->files)->release;
    const char *id = kernel->build_id;
    struct elf_image *image = debug_file_open(target_fs_open(root, "/vmlinux", ACCESS_OURS), id);
    for (size_t i = 0; !image && release && i < COUNT_OF(places); i++) {
        char *path = xasprintf("%s%s%s", places[i].before, release, places[i].after);
        image = debug_file_open(target_fs_open(root, path, ACCESS_OURS), id);
        image = image ? image : debug_file_open(target_fs_open_ours(path), id);
        free(path);
    }
    if (!image)
        image = debug_file_open(recorded_files_open_cached(kernel->files, id, "elf"), id);
    return image ? image : recorded_files_find_debug(kernel->files, id);
}

/* _text is where the first section of code begins. Nothing but its symbol tells where _stext is. */
static void use_vmlinux(struct recorded_kernel *kernel)
{
    struct elf_image *image =
        *kernel->build_id && strcmp(kernel->anchor, "_text") == 0 ? find_vmlinux(kernel) : NULL;
    if (!image)
        return;
    uint64_t text = UINT64_MAX;
    vec_each (section, &image->sections) {
        const char *name = elf_section_name(image, section);
        if ((strcmp(name, ".text") == 0 || strcmp(name, ".head.text") == 0) &&
            section->sh_addr < text)
            text = section->sh_addr;
    }
    kernel->shift = text - kernel->anchor_address;
    if (text != UINT64_MAX)
        kernel->vmlinux = binary_create(image, NULL);
    else
        elf_image_close(image);
}

static void search_for_names(struct recorded_kernel *kernel)
{
    const char *noted = recorded_files_build_id(kernel->files, KERNEL_PATH);
    kernel->searched = true;
    if (!*kernel->build_id && noted)
        text_copy(kernel->build_id, sizeof(kernel->build_id), noted);
    if (kernel->anchor_address && !use_running_kernel(kernel) && !use_cached_kallsyms(kernel))
        use_vmlinux(kernel);
}

/* Takes over `name`. */
static struct function_info *function_named(struct registry *registry, struct module_info *module,
                                            char *name, uint64_t start, uint64_t size)
{
    const uint64_t key = hash_bytes(name, strlen(name)) ^ start;
    struct function_info *function = module_function(module, key);
    if (!function)
        return registry_add_function(
            registry, module, key, name,
            (struct function_info){.public.start = start, .code_size = size});
    free(name);
    return function;
}

static struct function_info *find_in_proper(struct recorded_kernel *kernel,
                                            struct registry *registry, uint64_t address)
{
    struct module_info *module =
        registry_module(registry, MODULE_KERNEL, "[kernel]", kernel->build_id, 0);
    const uint64_t theirs = address + kernel->shift;
    struct kernel_symbol symbol;
    if (kernel->kallsyms && kallsyms_is_fixed(kernel->kallsyms, theirs) &&
        kallsyms_find(kernel->kallsyms, theirs, &symbol))
        return function_named(registry, module, demangle(symbol.name), symbol.start - kernel->shift,
                              symbol.size);
    const struct symbol_range range =
        kernel->vmlinux ? binary_function_at(kernel->vmlinux, theirs) : (struct symbol_range){0};
    char *name = range.table ? binary_symbol_name(kernel->vmlinux, &range) : NULL;
    return name ? function_named(registry, module, name, range.start - kernel->shift, range.size)
                : registry_placeholder(registry, module, "[kernel]", true);
}

static bool is_in_module(const struct kallsyms *kallsyms, const char *module, uint64_t address,
                         struct kernel_symbol *out)
{
    return kallsyms_find(kallsyms, address, out) && strcmp(out->module, module) == 0;
}

/* A module's names hold only if the list is from a boot that loaded it at the same place. */
static struct function_info *find_in_range(struct recorded_kernel *kernel,
                                           struct registry *registry,
                                           const struct kernel_range *range, uint64_t address)
{
    struct module_info *module = registry_module(registry, MODULE_KERNEL, range->module, "", 0);
    if (range->function)
        return function_named(registry, module, xstrdup(range->function), range->start,
                              range->size);
    struct kernel_symbol symbol;
    if (kernel->kallsyms && !kernel->shift) {
        kallsyms_complete(kernel->kallsyms);
        if (is_in_module(kernel->kallsyms, range->module, range->start + FIRST_FUNCTION_WITHIN,
                         &symbol) &&
            !is_in_module(kernel->kallsyms, range->module, range->start - 1, &symbol) &&
            is_in_module(kernel->kallsyms, range->module, address, &symbol))
            return function_named(registry, module, demangle(symbol.name), symbol.start,
                                  symbol.size);
    }
    return registry_placeholder(registry, module, range->module, true);
}

static struct function_info *find_function(struct recorded_kernel *kernel,
                                           struct registry *registry, uint64_t address)
{
    if (!kernel->searched)
        search_for_names(kernel);
    const size_t after = vec_count_up_to(&kernel->ranges, address);
    const struct kernel_range *range = after ? &kernel->ranges.items[after - 1] : NULL;
    if (range && address - range->start < range->size)
        return find_in_range(kernel, registry, range, address);
    /* Where the kernel hid its addresses, the mapping is empty. */
    const bool placed = kernel->proper.start && kernel->proper.size;
    return (kernel->anchor && !placed) || address - kernel->proper.start < kernel->proper.size
               ? find_in_proper(kernel, registry, address)
               : registry_unknown(registry);
}

struct code_location recorded_kernel_locate(struct recorded_kernel *kernel,
                                            struct registry *registry, uint64_t address)
{
    struct function_info *function = map_get_pointer(&kernel->functions, address);
    if (!function) {
        if (kernel->functions.count == MAX_CACHED_ADDRESSES)
            map_free(&kernel->functions);
        function = find_function(kernel, registry, address);
        map_put_pointer(&kernel->functions, address, function);
    }
    return function_location(function, address);
}
