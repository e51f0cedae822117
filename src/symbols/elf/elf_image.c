#include "symbols/elf/elf_image.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/text/text.h"

enum {
    TABLE_LIMIT = 4 << 20, /* of a header table, the section names or the dynamic segment */
    NOTES_LIMIT = 64 << 10,
    MAX_SEGMENTS = 1024,
    COMPRESS_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older C libraries lack */
};

static bool read_header(struct elf_image *image, Elf64_Ehdr *header)
{
    const int byte_order = BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB;
    if (!extent_read(image->file, 0, header, sizeof(*header)) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_DATA] != byte_order)
        return false;
    image->is_64 = header->e_ident[EI_CLASS] == ELFCLASS64;
    image->machine = header->e_machine;
    if (!image->is_64) {
        Elf32_Ehdr narrow;
        memcpy(&narrow, header, sizeof(narrow));
        *header = (Elf64_Ehdr){.e_phoff = narrow.e_phoff,
                               .e_shoff = narrow.e_shoff,
                               .e_phnum = narrow.e_phnum,
                               .e_shnum = narrow.e_shnum,
                               .e_shstrndx = narrow.e_shstrndx};
    }
    return true;
}

static Elf64_Phdr widen_segment(const Elf32_Phdr *p)
{
    return (Elf64_Phdr){p->p_type,  p->p_flags,  p->p_offset, p->p_vaddr,
                        p->p_paddr, p->p_filesz, p->p_memsz,  p->p_align};
}

static Elf64_Shdr widen_section(const Elf32_Shdr *s)
{
    return (Elf64_Shdr){s->sh_name, s->sh_type, s->sh_flags, s->sh_addr,      s->sh_offset,
                        s->sh_size, s->sh_link, s->sh_info,  s->sh_addralign, s->sh_entsize};
}

static void read_segments(struct elf_image *image, const Elf64_Ehdr *header)
{
    const size_t size = image->is_64 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
    void *table = extent_load(extent_part(image->file, header->e_phoff, header->e_phnum * size),
                              MAX_SEGMENTS * size);
    for (size_t i = 0; table && i < header->e_phnum; i++)
        vec_push(&image->segments,
                 image->is_64 ? ((Elf64_Phdr *)table)[i] : widen_segment((Elf32_Phdr *)table + i));
    free(table);
}

static void read_sections(struct elf_image *image, const Elf64_Ehdr *header)
{
    const size_t size = image->is_64 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
    void *table =
        extent_load(extent_part(image->file, header->e_shoff, header->e_shnum * size), TABLE_LIMIT);
    image->cut_short =
        header->e_shnum && header->e_shoff + header->e_shnum * size > image->file.size;
    for (size_t i = 0; table && i < header->e_shnum; i++)
        vec_push(&image->sections,
                 image->is_64 ? ((Elf64_Shdr *)table)[i] : widen_section((Elf32_Shdr *)table + i));
    free(table);
    if (header->e_shstrndx >= image->sections.count)
        return;
    const struct extent names =
        elf_section_extent(image, &image->sections.items[header->e_shstrndx]);
    image->section_names = extent_load(names, TABLE_LIMIT);
    image->section_names_size = image->section_names ? names.size : 0;
}

void build_id_format(char *out, const uint8_t *bytes, size_t size)
{
    *out = '\0';
    for (size_t i = 0; i < size; i++)
        snprintf(out + 2 * i, 3, "%02x", bytes[i]);
}

static void find_build_id_note(struct extent notes, char *out)
{
    uint8_t *bytes = *out ? NULL : extent_load(notes, NOTES_LIMIT);
    Elf64_Nhdr note;
    for (uint64_t at = 0; bytes && at + sizeof(note) <= notes.size;) {
        memcpy(&note, bytes + at, sizeof(note));
        const uint64_t name = at + sizeof(note);
        const uint64_t value = name + ((uint64_t)note.n_namesz + 3) / 4 * 4;
        at = value + ((uint64_t)note.n_descsz + 3) / 4 * 4;
        if (at <= notes.size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
            memcmp(bytes + name, "GNU", 4) == 0 && note.n_descsz <= ELF_BUILD_ID_LIMIT)
            build_id_format(out, bytes + value, note.n_descsz);
    }
    free(bytes);
}

static void read_build_id(const struct elf_image *image, char *out)
{
    *out = '\0';
    find_build_id_note(elf_section_extent(image, elf_section_named(image, ".note.gnu.build-id")),
                       out);
    vec_each (segment, &image->segments)
        if (segment->p_type == PT_NOTE)
            find_build_id_note(extent_part(image->file, segment->p_offset, segment->p_filesz), out);
}

struct elf_image *elf_image_open(struct extent file)
{
    struct elf_image *image = xcalloc(1, sizeof(*image));
    image->file = extent_retain(file);
    Elf64_Ehdr header;
    if (!read_header(image, &header)) {
        elf_image_close(image);
        return NULL;
    }
    read_segments(image, &header);
    read_sections(image, &header);
    read_build_id(image, image->build_id);
    return image;
}

void elf_image_close(struct elf_image *image)
{
    if (!image)
        return;
    extent_release(&image->file);
    vec_free(&image->segments);
    vec_free(&image->sections);
    free(image->section_names);
    free(image);
}

bool elf_image_is_intact(const struct elf_image *image)
{
    char now[sizeof(image->build_id)];
    read_build_id(image, now);
    return strcmp(now, image->build_id) == 0;
}

const char *elf_section_name(const struct elf_image *image, const Elf64_Shdr *section)
{
    return section->sh_name < image->section_names_size ? image->section_names + section->sh_name
                                                        : "";
}

const Elf64_Shdr *elf_section_named(const struct elf_image *image, const char *name)
{
    vec_each (section, &image->sections) {
        const char *own = elf_section_name(image, section);
        if (section->sh_type != SHT_NOBITS &&
            (strcmp(own, name) == 0 ||
             (text_starts_with(own, ".zdebug") && strcmp(own + 2, name + 1) == 0)))
            return section;
    }
    return NULL;
}

struct extent elf_section_extent(const struct elf_image *image, const Elf64_Shdr *section)
{
    if (!section || section->sh_type == SHT_NOBITS)
        return (struct extent){0};
    return extent_part(image->file, section->sh_offset, section->sh_size);
}

struct packing {
    uint32_t method; /* 0 when stored plainly */
    uint64_t size;
    struct extent payload;
};

static struct packing read_packing(const struct elf_image *image, const Elf64_Shdr *section)
{
    const struct extent stored = elf_section_extent(image, section);
    if (stored.size && section->sh_flags & SHF_COMPRESSED) {
        Elf64_Chdr wide;
        Elf32_Chdr narrow;
        if (image->is_64 && extent_read(stored, 0, &wide, sizeof(wide)))
            return (struct packing){wide.ch_type, wide.ch_size, extent_from(stored, sizeof(wide))};
        if (!image->is_64 && extent_read(stored, 0, &narrow, sizeof(narrow)))
            return (struct packing){narrow.ch_type, narrow.ch_size,
                                    extent_from(stored, sizeof(narrow))};
        return (struct packing){0};
    }
    const size_t magic = strlen("ZLIB");
    uint64_t size = 0;
    if (stored.size && text_starts_with(elf_section_name(image, section), ".zdebug") &&
        extent_read(stored, magic, &size, sizeof(size)))
        return (struct packing){ELFCOMPRESS_ZLIB, be64toh(size),
                                extent_from(stored, magic + sizeof(size))};
    return (struct packing){0, stored.size, stored};
}

uint64_t elf_section_size(const struct elf_image *image, const Elf64_Shdr *section)
{
    return read_packing(image, section).size;
}

static bool unpack(struct packing packing, void *out)
{
    if (!packing.method)
        return extent_read(packing.payload, 0, out, packing.size);
    void *packed = extent_load(packing.payload, ELF_SECTION_LIMIT);
    uLongf size = packing.size;
    bool complete = false;
    if (packed && packing.method == ELFCOMPRESS_ZLIB)
        complete = uncompress(out, &size, packed, packing.payload.size) == Z_OK;
    else if (packed && packing.method == COMPRESS_ZSTD)
        complete = ZSTD_decompress(out, size, packed, packing.payload.size) == size;
    free(packed);
    return complete && size == packing.size;
}

bool elf_section_read(const struct elf_image *image, const Elf64_Shdr *section, uint64_t size,
                      void *out)
{
    const struct packing packing = read_packing(image, section);
    return packing.size == size && unpack(packing, out);
}

struct extent elf_section_contents(const struct elf_image *image, const Elf64_Shdr *section)
{
    const struct packing packing = read_packing(image, section);
    if (!packing.method)
        return extent_retain(packing.payload);
    void *bytes = packing.size && packing.size <= ELF_SECTION_LIMIT ? malloc(packing.size) : NULL;
    if (bytes && unpack(packing, bytes))
        return extent_of_memory(bytes, packing.size);
    free(bytes);
    return (struct extent){0};
}

const Elf64_Phdr *elf_segment_of_type(const struct elf_image *image, uint32_t type)
{
    vec_each (segment, &image->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

const Elf64_Phdr *elf_segment_at(const struct elf_image *image, uint64_t address)
{
    vec_each (segment, &image->segments)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

const Elf64_Phdr *elf_segment_at_offset(const struct elf_image *image, uint64_t offset,
                                        uint32_t flags)
{
    const Elf64_Phdr *same_page = NULL;
    vec_each (segment, &image->segments) {
        if (segment->p_type != PT_LOAD || (segment->p_flags & flags) != flags)
            continue;
        if (offset - segment->p_offset < segment->p_filesz)
            return segment;
        if (!same_page && segment->p_offset - offset < (uint64_t)getpagesize())
            same_page = segment;
    }
    return same_page;
}

struct extent elf_extent_at(const struct elf_image *image, uint64_t address)
{
    const Elf64_Phdr *segment = elf_segment_at(image, address);
    if (!segment)
        return (struct extent){0};
    return extent_from(extent_part(image->file, segment->p_offset, segment->p_filesz),
                       address - segment->p_vaddr);
}

uint64_t elf_dynamic_value(const struct elf_image *image, int64_t tag)
{
    const Elf64_Phdr *segment = elf_segment_of_type(image, PT_DYNAMIC);
    if (!segment)
        return 0;
    void *table =
        extent_load(extent_part(image->file, segment->p_offset, segment->p_filesz), TABLE_LIMIT);
    const size_t count = segment->p_filesz / (image->is_64 ? sizeof(Elf64_Dyn) : sizeof(Elf32_Dyn));
    const Elf64_Dyn *wide = table;
    const Elf32_Dyn *narrow = table;
    uint64_t value = 0;
    for (size_t i = 0; table && !value && i < count; i++)
        if ((image->is_64 ? wide[i].d_tag : narrow[i].d_tag) == tag)
            value = image->is_64 ? wide[i].d_un.d_val : narrow[i].d_un.d_val;
    free(table);
    return value;
}

size_t elf_symbol_size(const struct elf_image *image)
{
    return image->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

Elf64_Sym elf_symbol_decode(const struct elf_image *image, const void *bytes)
{
    Elf64_Sym wide;
    Elf32_Sym narrow;
    if (image->is_64) {
        memcpy(&wide, bytes, sizeof(wide));
        return wide;
    }
    memcpy(&narrow, bytes, sizeof(narrow));
    return (Elf64_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                       narrow.st_shndx, narrow.st_value, narrow.st_size};
}
