#include "symbols/annotate/annotate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/os/file.h"
#include "symbols/annotate/disassembler.h"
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
    ORIGIN_COLUMN = 36 /* where an inlined instruction says which line it came from */
};

struct subject {
    struct function function;
    enum module_kind kind;
    struct owner owner;
    int64_t built;
    struct binary *binary;     /* of ELF code */
    struct kallsyms *kallsyms; /* of the kernel's */
    size_t size;
};

static bool copy_subject(struct registry *registry, uint32_t id, struct subject *subject)
{
    pthread_mutex_lock(&registry->lock);
    const bool exists = id && id <= registry->functions.count;
    if (exists) {
        const struct function *function = registry->functions.items[id - 1];
        const struct module *module = (const struct module *)function->public.module;
        *subject = (struct subject){.function = *function,
                                    .kind = module->kind,
                                    .owner = module->owner,
                                    .built = module->built,
                                    .binary = module->binary ? binary_clone(module->binary) : NULL,
                                    .size = function->code_size < ANNOTATE_SIZE_LIMIT
                                                ? function->code_size
                                                : ANNOTATE_SIZE_LIMIT};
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
static const char *read_code(const struct subject *subject, void *out)
{
    const uint64_t start = subject->function.code_start;
    if (subject->function.public.inlined)
        return "an inlined function has no code of its own; annotate its caller";
    if (!subject->size)
        return "where this code begins and ends is not known; give it symbols";
    if (subject->kind == MODULE_KERNEL)
        return read_kernel_code(start, out, subject->size) ? NULL : why_kernel_is_unreadable();
    if (subject->kind == MODULE_JIT)
        return owner_read_memory(subject->function.pid, start, out, subject->size)
                   ? NULL
                   : "generated code can be read only from a live process that perftop may trace";
    return subject->binary && extent_read(elf_extent_at(binary_image(subject->binary), start), 0,
                                          out, subject->size)
               ? NULL
               : "the file with this code has changed or is no longer in use; run the program "
                 "again";
}

/* For the caller to free, or NULL. */
static char *name_outside(const struct subject *subject, uint64_t target, uint64_t *start)
{
    struct kernel_symbol symbol;
    if (subject->kallsyms && kallsyms_find(subject->kallsyms, target, &symbol)) {
        *start = symbol.start;
        return xstrdup(symbol.name);
    }
    if (!subject->binary)
        return NULL;
    struct span span;
    if (!binary_variable_at(subject->binary, target, &span))
        span = binary_function_at(subject->binary, target);
    *start = span.start;
    return binary_span_name(subject->binary, &span);
}

static char *describe(const struct subject *subject, const struct instruction *instruction)
{
    const uint64_t target = instruction->target;
    uint64_t start = subject->function.code_start;
    if (target && target - start < subject->function.code_size && target != start)
        return xasprintf("%s <+0x%" PRIx64 ">", instruction->text, target - start);
    char *name = target ? name_outside(subject, target, &start) : NULL;
    if (!name)
        return xstrdup(instruction->text);
    char *text = target == start
                     ? xasprintf("%s <%s>", instruction->text, name)
                     : xasprintf("%s <%s+0x%" PRIx64 ">", instruction->text, name, target - start);
    free(name);
    return text;
}

static char *note_for(const struct subject *subject, const struct source_lines *source)
{
    if (subject->size < subject->function.code_size)
        return xasprintf("only the first %zu bytes of this function are shown", subject->size);
    if (source)
        return source_lines_note(source);
    return subject->binary ? xstrdup("no source lines; build with -g, install the debug package, "
                                     "or set DEBUGINFOD_URLS")
                           : NULL;
}

static void list_code(struct listing *listing, const struct subject *subject, const uint8_t *code)
{
    struct disassembler *disassembler = disassembler_open(
        subject->binary ? binary_image(subject->binary)->machine : NATIVE_MACHINE);
    if (!disassembler) {
        listing->note = xstrdup("no disassembler for this code; install the capstone library");
        return;
    }
    struct source_lines *source =
        source_lines_open(subject->binary ? binary_dwarf_image(subject->binary) : NULL,
                          subject->function.public.module->path, &subject->owner, subject->built);
    struct instruction instruction;
    for (size_t at = 0; at < subject->size; at += instruction.size) {
        const uint64_t address = subject->function.code_start + at;
        disassembler_decode(disassembler, code + at, subject->size - at, address, &instruction);
        char *origin = source ? source_lines_add(source, listing, address) : NULL;
        char *text = describe(subject, &instruction);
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
    listing->note = note_for(subject, source);
    source_lines_close(source);
    disassembler_close(disassembler);
}

struct listing *annotate_function(struct registry *registry, uint32_t id)
{
    struct listing *listing = xcalloc(1, sizeof(*listing));
    struct subject subject;
    if (!copy_subject(registry, id, &subject)) {
        listing->note = xstrdup("there is no such function");
        return listing;
    }
    uint8_t *code = xcalloc(1, subject.size + 1);
    const char *obstacle = read_code(&subject, code);
    if (obstacle) {
        listing->note = xstrdup(obstacle);
    } else {
        subject.kallsyms = subject.kind == MODULE_KERNEL ? kallsyms_load(KALLSYMS_ALL) : NULL;
        list_code(listing, &subject, code);
    }
    free(code);
    kallsyms_free(subject.kallsyms);
    binary_free(subject.binary);
    return listing;
}
