#include "symbols/annotate/annotate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/os/optional_library.h"
#include "symbols/annotate/disassembler.h"
#include "symbols/annotate/script_listing.h"
#include "symbols/annotate/source_lines.h"
#include "symbols/elf/binary.h"
#include "symbols/kernel/kallsyms.h"

#if defined(__x86_64__)
#define NATIVE_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define NATIVE_MACHINE EM_AARCH64
#else
#define NATIVE_MACHINE EM_NONE
#endif

enum {
    SIZE_LIMIT = 1 << 20, /* bytes of code; a longer function is cut */
    ORIGIN_COLUMN = 36,   /* where an inlined instruction says which line it came from */
};

/* A private copy of what the listing needs to know of a function and its module. */
struct annotation_job {
    struct function_info function;
    enum module_kind kind;
    struct target_fs fs;
    int64_t built;
    struct binary *binary;     /* of ELF code */
    struct kallsyms *kallsyms; /* of the kernel's */
    size_t size;
};

static bool prepare_job(struct registry *registry, uint32_t id, struct annotation_job *job)
{
    pthread_mutex_lock(&registry->lock);
    const bool exists = id && id <= registry->functions.count;
    if (exists) {
        const struct function_info *function = registry->functions.items[id - 1];
        const struct module_info *module = (const struct module_info *)function->public.module;
        *job =
            (struct annotation_job){.function = *function,
                                    .kind = module->kind,
                                    .fs = module->fs,
                                    .built = module->built,
                                    .binary = module->binary ? binary_clone(module->binary) : NULL,
                                    .size = MIN(function->code_size, SIZE_LIMIT)};
    }
    pthread_mutex_unlock(&registry->lock);
    return exists;
}

/* /proc/kcore is an ELF file of the kernel's memory that cannot be mapped. */
static bool read_kernel_code(uint64_t address, void *out, size_t size)
{
    int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
    Elf64_Ehdr header = {0};
    Elf64_Phdr segment;
    bool complete = false;
    if (fd < 0 || pread(fd, &header, sizeof(header), 0) != sizeof(header))
        header.e_phnum = 0;
    for (size_t i = 0; !complete && i < header.e_phnum; i++) {
        const off_t at = (off_t)(header.e_phoff + i * sizeof(segment));
        complete = pread(fd, &segment, sizeof(segment), at) == sizeof(segment) &&
                   segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz &&
                   pread(fd, out, size, (off_t)(segment.p_offset + address - segment.p_vaddr)) ==
                       (ssize_t)size;
    }
    file_close(&fd);
    return complete;
}

static const char *why_kernel_is_unreadable(void)
{
    if (access("/proc/kcore", F_OK) != 0)
        return "this kernel does not show its code: it has no /proc/kcore (CONFIG_PROC_KCORE)";
    if (geteuid() != 0)
        return "the kernel's code is read from /proc/kcore; run as root";
    return "/proc/kcore does not give the kernel's code even to root; it takes CAP_SYS_RAWIO, a "
           "kernel that is not locked down, and no container that masks the file";
}

/* Returns why it could not, or NULL. */
static const char *read_code(const struct annotation_job *job, void *out)
{
    const uint64_t start = job->function.code_start;
    if (job->function.public.inlined)
        return "an inlined function has no code of its own; annotate its caller";
    if (!job->size)
        return "where this code begins and ends is not known; give it symbols";
    if (job->kind == MODULE_KERNEL)
        return read_kernel_code(start, out, job->size) ? NULL : why_kernel_is_unreadable();
    if (job->kind == MODULE_JIT)
        return target_read_memory(job->function.pid, start, out, job->size)
                   ? NULL
                   : "generated code can be read only from a live process that perftop may trace";
    return job->binary && file_range_read(elf_range_at(binary_image(job->binary), start), 0, out,
                                          job->size)
               ? NULL
               : "the file with this code has changed or is no longer in use; run the program "
                 "again";
}

/* For the caller to free, or NULL. */
static char *name_outside(const struct annotation_job *job, uint64_t target, uint64_t *start)
{
    struct kernel_symbol symbol;
    if (job->kallsyms && kallsyms_find(job->kallsyms, target, &symbol)) {
        *start = symbol.start;
        return xstrdup(symbol.name);
    }
    if (!job->binary)
        return NULL;
    struct symbol_range range;
    if (!binary_variable_at(job->binary, target, &range))
        range = binary_function_at(job->binary, target);
    *start = range.start;
    return binary_symbol_name(job->binary, &range);
}

static char *describe(const struct annotation_job *job, const struct instruction *instruction)
{
    const uint64_t target = instruction->target;
    uint64_t start = job->function.code_start;
    if (target && target - start < job->function.code_size && target != start)
        return xasprintf("%s <+0x%" PRIx64 ">", instruction->text, target - start);
    char *name = target ? name_outside(job, target, &start) : NULL;
    if (!name)
        return xstrdup(instruction->text);
    char *text = target == start
                     ? xasprintf("%s <%s>", instruction->text, name)
                     : xasprintf("%s <%s+0x%" PRIx64 ">", instruction->text, name, target - start);
    free(name);
    return text;
}

static char *note_for(const struct annotation_job *job, const struct source_lines *source)
{
    if (job->size < job->function.code_size)
        return xasprintf("only the first %zu bytes of this function are shown", job->size);
    if (source)
        return source_lines_note(source);
    return job->binary ? xstrdup("no source lines; build with -g, install the debug package, "
                                 "or set DEBUGINFOD_URLS")
                       : NULL;
}

static void list_code(struct listing *listing, const struct annotation_job *job,
                      const uint8_t *code)
{
    struct disassembler *disassembler =
        disassembler_open(job->binary ? binary_image(job->binary)->machine : NATIVE_MACHINE);
    if (!disassembler) {
        struct error why = {"no disassembler for this code", "install the capstone library"};
        optional_library_check(LIBRARY_CAPSTONE, &why);
        listing->note = error_text(&why);
        return;
    }
    struct source_lines *source =
        source_lines_open(job->binary, job->function.public.module->path, &job->fs, job->built);
    struct instruction instruction;
    for (size_t at = 0; at < job->size; at += instruction.size) {
        const uint64_t address = job->function.code_start + at;
        disassembler_decode(disassembler, code + at, job->size - at, address, &instruction);
        char *origin = source ? source_lines_add(source, listing, address) : NULL;
        char *text = describe(job, &instruction);
        vec_push(&listing->lines,
                 (struct listing_line){
                     .kind = LISTING_INSTRUCTION,
                     .text = origin ? xasprintf("%-*s ; %s", ORIGIN_COLUMN, text, origin)
                                    : xstrdup(text),
                     .address = address,
                     .size = instruction.size});
        free(origin);
        free(text);
    }
    listing->note = note_for(job, source);
    source_lines_close(source);
    disassembler_close(disassembler);
}

struct listing *annotate_function(struct registry *registry, uint32_t id)
{
    struct listing *listing = xcalloc(1, sizeof(*listing));
    struct annotation_job job;
    if (!prepare_job(registry, id, &job)) {
        listing->note = xstrdup("there is no such function");
        return listing;
    }
    if (job.kind == MODULE_JIT && job.function.public.file && !job.size) {
        script_listing_fill(listing, &job.function.public, &job.fs, job.built);
        return listing;
    }
    uint8_t *code = xcalloc(1, job.size + 1);
    const char *obstacle = read_code(&job, code);
    if (obstacle) {
        listing->note = xstrdup(obstacle);
    } else {
        job.kallsyms = job.kind == MODULE_KERNEL ? kallsyms_load(KALLSYMS_ALL) : NULL;
        list_code(listing, &job, code);
    }
    free(code);
    kallsyms_free(job.kallsyms);
    binary_free(job.binary);
    return listing;
}
