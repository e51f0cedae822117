#include "symbols/elf/elf_image.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/text/text.h"

enum {
    TABLE_LIMIT = 4 << 20, /* of the dynamic segment */
    SECTION_NAMES_LIMIT = 64 << 20,
    MAX_SECTIONS = 1 << 20,
    NOTES_LIMIT = 64 << 10,
    MAX_SEGMENTS = 1024,
    COMPRESS_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older C libraries lack */
};

static bool read_header(struct elf_image *image, Elf64_Ehdr *header)
{
    const int byte_order = BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB;
    if (!file_range_read(image->file, 0, header, sizeof(*header)) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_DATA] != byte_order)
        return false;
    image->is_64 = header->e_ident[EI_CLASS] == ELFCLASS64;
    image->word_size = image->is_64 ? sizeof(uint64_t) : sizeof(uint32_t);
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
    void *table = file_range_load(
        file_range_part(image->file, header->e_phoff, header->e_phnum * size), MAX_SEGMENTS * size);
    for (size_t i = 0; table && i < header->e_phnum; i++)
        vec_push(&image->segments,
                 image->is_64 ? ((Elf64_Phdr *)table)[i] : widen_segment((Elf32_Phdr *)table + i));
    free(table);
}

static void add_sections(struct elf_image *image, uint64_t offset, uint64_t count)
{
    const size_t size = image->is_64 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
    if (count > MAX_SECTIONS)
        return;
    void *table = file_range_load(file_range_part(image->file, offset, count * size), count * size);
    image->cut_short = count && offset + count * size > image->file.size;
    image->sections.count = 0;
    for (size_t i = 0; table && i < count; i++)
        vec_push(&image->sections,
                 image->is_64 ? ((Elf64_Shdr *)table)[i] : widen_section((Elf32_Shdr *)table + i));
    free(table);
}

/* Numbers that are too large for the file's header are kept in the first section's. */
static void read_sections(struct elf_image *image, const Elf64_Ehdr *header)
{
    const bool extended = header->e_shoff && !header->e_shnum;
    add_sections(image, header->e_shoff, extended ? 1 : header->e_shnum);
    if (!image->sections.count)
        return;
    const Elf64_Shdr first = image->sections.items[0];
    if (extended)
        add_sections(image, header->e_shoff, first.sh_size);
    const size_t names_index =
        header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    if (names_index >= image->sections.count)
        return;
    const struct file_range names = elf_section_range(image, &image->sections.items[names_index]);
    image->section_names = file_range_load(names, SECTION_NAMES_LIMIT);
    image->section_names_size = image->section_names ? names.size : 0;
}

void build_id_format(char *out, const uint8_t *bytes, size_t size)
{
    *out = '\0';
    for (size_t i = 0; i < size; i++)
        snprintf(out + 2 * i, 3, "%02x", bytes[i]);
}

static struct file_range segment_range(const struct elf_image *image, const Elf64_Phdr *segment)
{
    return file_range_part(image->file, segment->p_offset, segment->p_filesz);
}

static void find_build_id_note(struct file_range notes, char *out)
{
    uint8_t *bytes = *out ? NULL : file_range_load(notes, NOTES_LIMIT);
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
    find_build_id_note(elf_named_range(image, ".note.gnu.build-id"), out);
    vec_each (segment, &image->segments)
        if (segment->p_type == PT_NOTE)
            find_build_id_note(segment_range(image, segment), out);
}

struct elf_image *elf_image_open(struct file_range file)
{
    struct elf_image *image = xcalloc(1, sizeof(*image));
    image->file = file;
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

struct elf_image *elf_image_reopen(const struct elf_image *image)
{
    return image ? elf_image_open(file_range_retain(image->file)) : NULL;
}

void elf_image_close(struct elf_image *image)
{
    if (!image)
        return;
    file_range_release(&image->file);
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

struct file_range elf_section_range(const struct elf_image *image, const Elf64_Shdr *section)
{
    if (!section || section->sh_type == SHT_NOBITS)
        return (struct file_range){0};
    return file_range_part(image->file, section->sh_offset, section->sh_size);
}

struct file_range elf_named_range(const struct elf_image *image, const char *name)
{
    return elf_section_range(image, elf_section_named(image, name));
}

struct compression {
    uint32_t method; /* 0 when stored plainly */
    uint64_t size;
    struct file_range payload;
};

static struct compression read_compression(const struct elf_image *image, const Elf64_Shdr *section)
{
    const struct file_range stored = elf_section_range(image, section);
    if (stored.size && section->sh_flags & SHF_COMPRESSED) {
        Elf64_Chdr wide;
        Elf32_Chdr narrow;
        if (image->is_64 && file_range_read(stored, 0, &wide, sizeof(wide)))
            return (struct compression){wide.ch_type, wide.ch_size,
                                        file_range_from(stored, sizeof(wide))};
        if (!image->is_64 && file_range_read(stored, 0, &narrow, sizeof(narrow)))
            return (struct compression){narrow.ch_type, narrow.ch_size,
                                        file_range_from(stored, sizeof(narrow))};
        return (struct compression){0};
    }
    const size_t magic = strlen("ZLIB");
    uint64_t size = 0;
    if (stored.size && text_starts_with(elf_section_name(image, section), ".zdebug") &&
        file_range_read(stored, magic, &size, sizeof(size)))
        return (struct compression){ELFCOMPRESS_ZLIB, be64toh(size),
                                    file_range_from(stored, magic + sizeof(size))};
    return (struct compression){0, stored.size, stored};
}

uint64_t elf_section_size(const struct elf_image *image, const Elf64_Shdr *section)
{
    return read_compression(image, section).size;
}

bool elf_section_is_compressed(const struct elf_image *image, const Elf64_Shdr *section)
{
    return read_compression(image, section).method != 0;
}

static bool unpack(struct compression compression, void *out)
{
    if (!compression.method)
        return file_range_read(compression.payload, 0, out, compression.size);
    void *packed = file_range_load(compression.payload, ELF_SECTION_LIMIT);
    uLongf size = compression.size;
    bool complete = false;
    if (packed && compression.method == ELFCOMPRESS_ZLIB)
        complete = uncompress(out, &size, packed, compression.payload.size) == Z_OK;
    else if (packed && compression.method == COMPRESS_ZSTD)
        complete = ZSTD_decompress(out, size, packed, compression.payload.size) == size;
    free(packed);
    return complete && size == compression.size;
}

bool elf_section_read(const struct elf_image *image, const Elf64_Shdr *section, uint64_t size,
                      void *out)
{
    const struct compression compression = read_compression(image, section);
    return compression.size == size && unpack(compression, out);
}

struct file_range elf_section_contents(const struct elf_image *image, const Elf64_Shdr *section)
{
    const struct compression compression = read_compression(image, section);
    if (!compression.method)
        return file_range_retain(compression.payload);
    void *bytes =
        compression.size && compression.size <= ELF_SECTION_LIMIT ? malloc(compression.size) : NULL;
    if (bytes && unpack(compression, bytes))
        return file_range_of_memory(bytes, compression.size);
    free(bytes);
    return (struct file_range){0};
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

struct file_range elf_range_at(const struct elf_image *image, uint64_t address)
{
    const Elf64_Phdr *segment = elf_segment_at(image, address);
    return segment ? file_range_from(segment_range(image, segment), address - segment->p_vaddr)
                   : (struct file_range){0};
}

uint64_t elf_dynamic_value(const struct elf_image *image, int64_t tag)
{
    const Elf64_Phdr *segment = elf_segment_of_type(image, PT_DYNAMIC);
    if (!segment)
        return 0;
    void *table = file_range_load(segment_range(image, segment), TABLE_LIMIT);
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
