#include "symbols/dwarf/dwarf_copy.h"

#include <dwarf.h>
#include <pthread.h>
#include <sys/param.h>

#include "symbols/dwarf/cursor.h"

enum {
    NAME_SIZE = 24,
    LINE_PREFIX_SIZE = 24, /* of a line table, up to the end of the length of its header */
};

static const char section_names[1 + SECTION_COUNT][NAME_SIZE] = {
    [1 + SECTION_INFO] = ".debug_info",
    [1 + SECTION_ABBREV] = ".debug_abbrev",
    [1 + SECTION_STR] = ".debug_str",
    [1 + SECTION_LINE_STR] = ".debug_line_str",
    [1 + SECTION_STR_OFFSETS] = ".debug_str_offsets",
    [1 + SECTION_ADDR] = ".debug_addr",
    [1 + SECTION_RANGES] = ".debug_ranges",
    [1 + SECTION_RNGLISTS] = ".debug_rnglists",
    [1 + SECTION_LINE] = ".debug_line",
};

/* The ELF file that is made for libdw. Its sections are empty until libelf is given their data. */
struct copy_headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[2 + SECTION_COUNT]; /* the null section and the names come first */
    char names[sizeof(section_names)];
};

const char *dwarf_section_name(enum dwarf_section section)
{
    return section_names[1 + section];
}

static const Elf64_Shdr *find_section(const struct elf_image *image, enum dwarf_section section)
{
    return elf_section_named(image, dwarf_section_name(section));
}

uint64_t dwarf_copy_size(const struct elf_image *image, enum dwarf_use use)
{
    uint64_t total = 0;
    for (enum dwarf_section i = 0; i < SECTION_COUNT; i++)
        if (i != SECTION_LINE || use == DWARF_FOR_LINES)
            total += MIN(elf_section_size(image, find_section(image, i)), DWARF_SIZE_LIMIT);
    return total;
}

static struct copy_headers *create_headers(void)
{
    struct copy_headers *headers = xcalloc(1, sizeof(*headers));
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct copy_headers, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = COUNT_OF(headers->sections),
        .e_shstrndx = 1};
    headers->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                        .sh_offset = offsetof(struct copy_headers, names),
                                        .sh_size = sizeof(headers->names)};
    memcpy(headers->names, section_names, sizeof(section_names));
    for (uint32_t i = 0; i < SECTION_COUNT; i++)
        headers->sections[2 + i] = (Elf64_Shdr){
            .sh_name = (1 + i) * NAME_SIZE, .sh_type = SHT_PROGBITS, .sh_addralign = 1};
    return headers;
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

void dwarf_copy_begin(struct dwarf_copy *copy)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    copy->headers = create_headers();
    copy->elf = elf_memory((char *)copy->headers, sizeof(*copy->headers));
    for (size_t i = 0; copy->elf && i < SECTION_COUNT; i++) {
        Elf_Data *data = elf_getdata(elf_getscn(copy->elf, 2 + i), NULL);
        if (data) {
            data->d_buf = copy->sections[i].bytes;
            data->d_size = copy->sections[i].size;
        }
    }
    copy->dwarf = copy->elf ? dwarf_begin_elf(copy->elf, DWARF_C_READ, NULL) : NULL;
}

void dwarf_copy_open(struct dwarf_copy *copy, const struct elf_image *image, enum dwarf_use use)
{
    if (dwarf_copy_size(image, use) >= DWARF_SIZE_LIMIT)
        return;
    copy->files_only = use == DWARF_FOR_FUNCTIONS;
    for (enum dwarf_section i = 0; i < SECTION_COUNT; i++) {
        const Elf64_Shdr *section = find_section(image, i);
        const uint64_t size = elf_section_size(image, section);
        /* Pages that are never written take no memory. The last byte ends any string. */
        char *bytes = size && size < DWARF_SIZE_LIMIT ? calloc(1, size + 1) : NULL;
        if (bytes && i == SECTION_LINE && copy->files_only) {
            copy->unread_lines = elf_image_reopen(image);
        } else if (bytes && !elf_section_read(image, section, size, bytes)) {
            free(bytes);
            bytes = NULL;
        }
        copy->sections[i] = (struct section_bytes){.bytes = bytes, .size = bytes ? size : 0};
    }
    dwarf_copy_begin(copy);
}

void dwarf_copy_close(struct dwarf_copy *copy)
{
    dwarf_end(copy->dwarf);
    elf_end(copy->elf);
    free(copy->headers);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        if (!copy->sections[i].borrowed)
            free(copy->sections[i].bytes);
    elf_image_close(copy->unread_lines);
    map_free(&copy->tables_read);
    *copy = (struct dwarf_copy){0};
}

/* The range lies within the section. One that is compressed can only be read whole. */
static void read_lines(struct dwarf_copy *copy, uint64_t offset, uint64_t size)
{
    const struct elf_image *image = copy->unread_lines;
    const struct section_bytes *lines = &copy->sections[SECTION_LINE];
    if (!image)
        return;
    const Elf64_Shdr *section = find_section(image, SECTION_LINE);
    if (!elf_section_is_compressed(image, section)) {
        file_range_read(elf_section_range(image, section), offset, lines->bytes + offset, size);
        return;
    }
    elf_section_read(image, section, lines->size, lines->bytes);
    elf_image_close(copy->unread_lines);
    copy->unread_lines = NULL;
}

/* libdw decodes and keeps all of a table's rows even when asked only for its files. So the table
 * is made to end after its header. */
static void read_table_header(struct dwarf_copy *copy, uint64_t offset)
{
    const struct section_bytes *lines = &copy->sections[SECTION_LINE];
    if (offset >= lines->size || map_get(&copy->tables_read, offset))
        return;
    map_put(&copy->tables_read, offset, 1);
    char *table = lines->bytes + offset;
    read_lines(copy, offset, MIN(lines->size - offset, LINE_PREFIX_SIZE));
    struct dwarf_cursor cursor = cursor_over(table, lines->size - offset);
    const bool wide = cursor_unsigned(&cursor, 4) == UINT32_MAX;
    const size_t word = wide ? 8 : 4;
    cursor_take(&cursor, wide ? word : 0);
    const uint8_t *body = cursor.at;
    cursor_take(&cursor, cursor_unsigned(&cursor, 2) >= 5 ? 2 : 0);
    cursor_take(&cursor, cursor_unsigned(&cursor, word));
    if (cursor.failed)
        return;
    read_lines(copy, offset, (uint64_t)((const char *)cursor.at - table));
    const uint64_t length = (uint64_t)(cursor.at - body);
    memcpy(table + (wide ? 4 : 0), &length, word);
}

Dwarf_Files *dwarf_copy_files(struct dwarf_copy *copy, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return NULL;
    if (copy->files_only)
        read_table_header(copy, offset);
    return dwarf_getsrcfiles(unit, &files, NULL) == 0 ? files : NULL;
}
