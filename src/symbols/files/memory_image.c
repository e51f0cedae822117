#include "symbols/files/memory_image.h"

#include <string.h>
#include <sys/auxv.h>

#include "base/os/file.h"
#include "symbols/elf/elf_image.h"
#include "symbols/files/target_fs.h"
#include "symbols/process/maps.h"

enum {
    VDSO_LIMIT = 1 << 20,
    IMAGE_LIMIT = 32 << 20,
    HEADERS_SIZE = 4096,
    MAPS_LIMIT = 16 << 20,
};

static struct file_range copy_memory(pid_t pid, uint64_t address, size_t size)
{
    void *bytes = xcalloc(1, size);
    if (target_read_memory(pid, address, bytes, size))
        return file_range_of_memory(bytes, size);
    free(bytes);
    return (struct file_range){0};
}

struct file_range memory_image_vdso(pid_t pid, const struct mapping *mapping)
{
    if (mapping->size > VDSO_LIMIT)
        return (struct file_range){0};
    if (mapping->start <= UINT32_MAX && sizeof(void *) == sizeof(uint64_t))
        return copy_memory(pid, mapping->start, mapping->size);
    /* All 64-bit processes share one vdso, and reading our own needs no permission. */
    const uintptr_t address = getauxval(AT_SYSINFO_EHDR);
    const Elf64_Ehdr *header = NULL;
    memcpy(&header, &address, sizeof(address));
    if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
        return (struct file_range){0};
    const size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    return file_range_of_memory(xmemdup(header, size), size);
}

/* Where the run of the file's mappings that includes `wanted` has the ELF header, or 0. */
static uint64_t find_header(pid_t pid, const struct mapping *wanted)
{
    struct buffer maps = {0};
    struct buffer path = {0};
    struct mapping line;
    uint64_t header = 0;
    bool found = false;
    file_read(&maps, MAPS_LIMIT, "/proc/%d/maps", pid);
    for (const char *text = buffer_text(&maps); !found && maps_next(&text, &line, &path);) {
        if (wanted->inode ? line.inode != wanted->inode : strcmp(line.path, wanted->path) != 0)
            continue;
        if (!header && !line.offset)
            header = line.start;
        found = wanted->start - line.start < line.size;
    }
    buffer_free(&maps);
    buffer_free(&path);
    return found ? header : 0;
}

/* glibc's loader adds the load bias to the dynamic segment's addresses, so it is taken off. */
static void restore_dynamic(const struct elf_image *headers, char *bytes, size_t size,
                            uint64_t bias)
{
    const Elf64_Phdr *segment = elf_segment_of_type(headers, PT_DYNAMIC);
    if (!segment || segment->p_offset > size || segment->p_filesz > size - segment->p_offset)
        return;
    const size_t word = headers->word_size;
    for (size_t at = 0; at + 2 * word <= segment->p_filesz; at += 2 * word) {
        char *entry = bytes + segment->p_offset + at;
        uint64_t tag = 0;
        uint64_t value = 0;
        memcpy(&tag, entry, word);
        memcpy(&value, entry + word, word);
        if ((tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH) &&
            value >= bias)
            memcpy(entry + word, &(uint64_t){value - bias}, word);
    }
}

static struct file_range copy_segments(pid_t pid, const struct elf_image *headers, uint64_t bias)
{
    size_t size = HEADERS_SIZE;
    vec_each (segment, &headers->segments) {
        if (segment->p_offset > IMAGE_LIMIT || segment->p_filesz > IMAGE_LIMIT)
            return (struct file_range){0};
        if (segment->p_offset + segment->p_filesz > size)
            size = segment->p_offset + segment->p_filesz;
    }
    char *bytes = xcalloc(1, size);
    vec_each (segment, &headers->segments)
        if (segment->p_type == PT_LOAD)
            target_read_memory(pid, bias + segment->p_vaddr, bytes + segment->p_offset,
                               segment->p_filesz);
    restore_dynamic(headers, bytes, size, bias);
    /* The section headers are not loaded. */
    memset(bytes + (headers->is_64 ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum)),
           0, sizeof(Elf64_Half));
    return file_range_of_memory(bytes, size);
}

struct file_range memory_image_rebuild(pid_t pid, const struct mapping *mapping)
{
    const uint64_t header = find_header(pid, mapping);
    struct elf_image *headers =
        header ? elf_image_open(copy_memory(pid, header, HEADERS_SIZE)) : NULL;
    const Elf64_Phdr *first = headers ? elf_segment_of_type(headers, PT_LOAD) : NULL;
    struct file_range image = {0};
    if (first)
        image = copy_segments(pid, headers, header - (first->p_vaddr - first->p_offset));
    elf_image_close(headers);
    return image;
}
