#include "symbols/process/locator.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/text/text.h"
#include "symbols/dwarf/inlines.h"
#include "symbols/elf/binary.h"
#include "symbols/elf/demangle.h"
#include "symbols/files/debug_file.h"
#include "symbols/files/debuginfod.h"
#include "symbols/runtimes/jit_dump.h"

enum {
    IDLE_MODULES_KEPT = 32, /* for programs that run again and again, and for annotation */
    COMPARED_BYTES = 32,
    SHARED_FILE_TAG = 1 << 30, /* added to a module's number, in the tag of a download */
};

void locator_init(struct locator *locator)
{
    *locator = (struct locator){.downloads = downloads_create()};
    registry_init(&locator->registry);
}

/* The functions keep their numbers. A NULL `binary` unloads; a NULL `file` means the same file. */
static void replace_binary(struct locator *locator, struct module_info *module,
                           struct binary *binary, const struct mapped_file *file)
{
    struct binary *old = module->binary;
    pthread_mutex_lock(&locator->registry.lock);
    module->binary = binary;
    if (file) {
        module->fs = *file->fs;
        module->built = file->modified;
    }
    pthread_mutex_unlock(&locator->registry.lock);
    binary_free(old);
    map_free(&module->unwind_index);
    inlines_free(module->inlines);
    module->inlines = NULL;
}

void locator_free(struct locator *locator)
{
    vec_each (module, &locator->loaded)
        replace_binary(locator, *module, NULL, NULL);
    vec_free(&locator->loaded);
    vec_free(&locator->unnamed);
    downloads_destroy(locator->downloads);
    process_table_free(&locator->processes);
    kernel_code_free(&locator->kernel);
    registry_free(&locator->registry);
}

static void unload_idle_modules(struct locator *locator)
{
    size_t idle = 0;
    vec_each (module, &locator->loaded)
        idle += !(*module)->users;
    size_t kept = 0;
    vec_each (module, &locator->loaded) {
        if (!(*module)->users && idle > IDLE_MODULES_KEPT) {
            replace_binary(locator, *module, NULL, NULL);
            (*module)->download_requested = false;
            idle--;
        } else {
            locator->loaded.items[kept++] = *module;
        }
    }
    locator->loaded.count = kept;
}

/* dwz moves the DWARF that a package's files have in common into a file of its own. */
static void request_shared_file(struct locator *locator, const struct module_info *module)
{
    const struct elf_image *dwarf = binary_dwarf_image(module->binary);
    char *build_id = debug_file_shared_id(dwarf);
    struct elf_image *found =
        build_id ? debug_file_find_shared(dwarf, module->public.path, &module->fs) : NULL;
    if (build_id && !found)
        downloads_request(locator->downloads, module->public.id + SHARED_FILE_TAG, build_id,
                          text_base_name(module->public.path));
    elf_image_close(found);
    free(build_id);
}

static void take_shared_file(struct locator *locator, struct module_info *module, int fd)
{
    char *build_id =
        module->binary ? debug_file_shared_id(binary_dwarf_image(module->binary)) : NULL;
    struct elf_image *shared = debug_file_open(fd, build_id ? build_id : "");
    struct binary *binary = shared && build_id ? binary_clone(module->binary) : NULL;
    if (binary) {
        binary_set_shared(binary, shared);
        replace_binary(locator, module, binary, NULL);
    } else {
        elf_image_close(shared);
    }
    free(build_id);
}

static void take_debug_file(struct locator *locator, struct module_info *module, int fd)
{
    struct elf_image *debug = debug_file_open(fd, module->public.build_id);
    struct elf_image *image =
        debug && module->binary ? elf_image_reopen(binary_image(module->binary)) : NULL;
    if (image) {
        replace_binary(locator, module, binary_create(image, debug), NULL);
        request_shared_file(locator, module);
    } else {
        elf_image_close(debug);
    }
}

static void take_downloads(struct locator *locator)
{
    uint32_t id = 0;
    int fd = -1;
    while (locator->downloads && downloads_take(locator->downloads, &id, &fd)) {
        struct module_info *module = locator->registry.modules.items[id % SHARED_FILE_TAG - 1];
        (id > SHARED_FILE_TAG ? take_shared_file : take_debug_file)(locator, module, fd);
    }
}

static void request_download(struct locator *locator, struct module_info *module)
{
    if (!locator->downloads || module->download_requested)
        return;
    module->download_requested = true;
    if (binary_dwarf_image(module->binary))
        request_shared_file(locator, module);
    else if (*module->public.build_id)
        downloads_request(locator->downloads, module->public.id, module->public.build_id,
                          text_base_name(module->public.path));
    take_downloads(locator);
}

void locator_refresh(struct locator *locator)
{
    take_downloads(locator);
    process_table_refresh(&locator->processes);
    mapped_files_sweep(&locator->processes.files);
    unload_idle_modules(locator);
}

/* Takes over `image`. */
static struct module_info *load_module(struct locator *locator, const struct mapped_file *file,
                                       struct elf_image *image)
{
    const uint64_t variant = *image->build_id ? image->file.size : file->version;
    struct module_info *module = registry_module(&locator->registry, MODULE_ELF, file->path,
                                                 image->build_id, variant + file->image_offset);
    if (module->kind != MODULE_ELF ||
        (module->binary && elf_image_is_intact(binary_image(module->binary)))) {
        elf_image_close(image);
        return module;
    }
    if (!module->binary)
        vec_push(&locator->loaded, module);
    struct elf_image *debug =
        elf_section_named(image, ".debug_info") && elf_section_named(image, ".symtab")
            ? NULL
            : debug_file_find(image, file->path, file->fs, &module->rejected_debug_file);
    const struct recorded_files *recorded = locator->processes.files.recorded;
    if (recorded && !debug && !elf_section_named(image, ".debug_info"))
        debug = recorded_files_find_debug(recorded, image->build_id);
    if (debug) {
        free(module->rejected_debug_file);
        module->rejected_debug_file = NULL;
    }
    module->cut_short = image->cut_short;
    module->from_memory = file->from_memory;
    replace_binary(locator, module, binary_create(image, debug), file);
    if (!recorded)
        request_download(locator, module);
    return module;
}

static struct module_info *module_of(struct locator *locator, struct mapped_file *file)
{
    if (file->module)
        return file->module;
    struct elf_image *image = file->fs ? elf_image_open(file_range_retain(file->contents)) : NULL;
    const enum module_kind kind = file->opened || !file->fs ? MODULE_OPAQUE : MODULE_UNREADABLE;
    file->module = image ? load_module(locator, file, image)
                         : registry_module(&locator->registry, kind, file->path,
                                           file->missing_build_id ? file->missing_build_id : "", 0);
    file->module->users++;
    return file->module;
}

/* Where a suspected copy would lie in its file, going by the mapping that it extends. */
static const Elf64_Phdr *segment_of_copy(const struct elf_image *image, const struct region *region)
{
    const uint64_t offset = region->file->offset - region->file->image_offset;
    const Elf64_Phdr *segment =
        region->file->executable ? elf_segment_at_offset(image, offset, PF_X) : NULL;
    return segment ? segment : elf_segment_at_offset(image, offset, 0);
}

static bool is_true_copy(pid_t pid, const struct region *region, uint64_t address,
                         const struct elf_image *image, uint64_t own_address)
{
    const Elf64_Phdr *segment = elf_segment_at(image, own_address);
    const struct file_range stored = elf_range_at(image, own_address);
    const size_t size = stored.size < COMPARED_BYTES ? stored.size : COMPARED_BYTES;
    uint8_t in_file[COMPARED_BYTES];
    uint8_t in_memory[COMPARED_BYTES];
    if (!segment || !(segment->p_flags & PF_X) || !file_range_read(stored, 0, in_file, size))
        return false;
    if (!target_read_memory(pid, address, in_memory, size))
        return region->copy == COPY_LIKELY;
    return memcmp(in_file, in_memory, size) == 0;
}

struct module_address locator_translate(struct locator *locator, pid_t pid, struct region *region,
                                        uint64_t address)
{
    struct mapped_file *file = region->file;
    if (file && file->recorded)
        mapped_files_find_recorded(&locator->processes.files, file);
    if (!file || !file->contents.size)
        return (struct module_address){0};
    const struct module_info *module = module_of(locator, file);
    if (!module->binary)
        return (struct module_address){0};
    const struct elf_image *image = binary_image(module->binary);
    const uint64_t offset = address - region->start + region->offset - file->image_offset;
    const Elf64_Phdr *segment =
        region->copy ? segment_of_copy(image, region) : elf_segment_at_offset(image, offset, PF_X);
    if (!segment && !region->copy)
        segment = elf_segment_at_offset(image, offset, 0);
    if (!segment)
        return (struct module_address){0};
    const struct module_address where = {file->module,
                                         offset - segment->p_offset + segment->p_vaddr};
    if (region->copy == COPY_NO || region->copy == COPY_YES)
        return where;
    if (is_true_copy(pid, region, address, image, where.address)) {
        region->copy = COPY_YES;
        return where;
    }
    file->references--;
    *region = (struct region){
        .start = region->start, .end = region->end, .kind = MAPPING_ANONYMOUS, .executable = true};
    return (struct module_address){0};
}

void locator_check_sample(struct locator *locator, pid_t pid, uint64_t address)
{
    struct mapped_files *files = &locator->processes.files;
    if (!files->recorded || !recorded_files_origin(files->recorded)->symfs)
        return;
    const struct process_maps *process = process_table_find(&locator->processes, pid);
    struct region *region = process ? address_space_find(process->space, address) : NULL;
    if (!region || !region->executable || region->copy)
        return;
    const struct module_address where = locator_translate(locator, pid, region, address);
    struct mapped_file *file = region->file;
    if (where.module && file->unverified &&
        !build_check_sample(&files->checks, file->version, file->path, where.module->binary,
                            where.address))
        mapped_files_disown(files, file);
}

struct function_info *locator_function_at(struct locator *locator, struct module_address where)
{
    const struct symbol_range range = binary_function_at(where.module->binary, where.address);
    struct function_info *function =
        range.table ? module_function(where.module, range.start) : NULL;
    if (function)
        return function;
    char *name = binary_symbol_name(where.module->binary, &range);
    if (name)
        return registry_add_function(
            &locator->registry, where.module, range.start, name,
            (struct function_info){.public.start = range.start, .code_size = range.size});
    return registry_nameless(&locator->registry, where.module, range.start, range.size);
}

static struct module_info *jit_module(struct locator *locator)
{
    if (!locator->jit)
        locator->jit = registry_module(&locator->registry, MODULE_JIT, "[jit]", "", 0);
    return locator->jit;
}

static struct function_info *add_generated(struct locator *locator, uint64_t key,
                                           const struct jit_symbol *symbol)
{
    const struct jit_source source = jit_dump_source(symbol->name);
    char *mangled = xstrndup(symbol->name, source.name_size);
    char *name = demangle(mangled);
    free(mangled);
    const struct function_info description = {
        .public = {.start = symbol->start, .file = source.file, .line = source.line}};
    return registry_add_function(&locator->registry, jit_module(locator), key, name, description);
}

/* A method keeps its row when it is compiled again, or runs in another process. */
struct function_info *locator_generated(struct locator *locator, struct process_maps *process,
                                        uint64_t address)
{
    process_table_expect_jit(&locator->processes, process);
    struct jit_symbol symbol;
    if (!jit_file_find(process->jit, address, &symbol)) {
        locator->jit_map_refused = jit_file_was_refused(process->jit);
        locator->jit_nameless_pid = process->pid;
        return NULL;
    }
    struct module_info *module = jit_module(locator);
    const uint64_t key = hash_bytes(symbol.name, strlen(symbol.name));
    struct function_info *function = module_function(module, key);
    if (!function)
        function = add_generated(locator, key, &symbol);
    if (function->code_start != symbol.start || function->pid != process->pid) {
        pthread_mutex_lock(&locator->registry.lock);
        function->code_start = symbol.start;
        function->code_size = symbol.size;
        function->pid = process->pid;
        pthread_mutex_unlock(&locator->registry.lock);
    }
    return function;
}

/* Stands for all the code of a file that cannot be read. */
static struct function_info *whole_file(struct locator *locator, struct mapped_file *file)
{
    struct module_info *module = module_of(locator, file);
    if (!locator->processes.files.recorded)
        return registry_nameless(&locator->registry, module, file->offset, 0);
    const char *base = text_base_name(module->public.path);
    char name[NAME_MAX + sizeof("[]")];
    snprintf(name, sizeof(name), *base == '[' ? "%.*s" : "[%.*s]", NAME_MAX, base);
    return registry_placeholder(&locator->registry, module, name, true);
}

struct code_location locator_user(struct locator *locator, struct process_maps *process,
                                  uint64_t address)
{
    struct registry *registry = &locator->registry;
    struct region *region = process ? address_space_find(process->space, address) : NULL;
    if (region && !region->executable)
        region = NULL;
    const struct module_address where =
        region ? locator_translate(locator, process->pid, region, address)
               : (struct module_address){0};
    if (where.module)
        return function_location(locator_function_at(locator, where), where.address);
    /* Code that mremap has moved is in no known region. */
    const struct function_info *function =
        region || (process && process->jit) ? locator_generated(locator, process, address) : NULL;
    if (function)
        return function_location(function, address);
    if (!region)
        return function_location(registry_unknown(registry), address);
    function = region->file ? whole_file(locator, region->file)
                            : registry_placeholder(registry, jit_module(locator), "[jit]", true);
    if (locator->unnamed.count < STACK_MAX_FRAMES)
        vec_push(&locator->unnamed, function_location(function, address));
    return function_location(function,
                             region->file ? address - region->start + region->offset : address);
}
