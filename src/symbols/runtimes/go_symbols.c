#include "symbols/runtimes/go_symbols.h"

#include "symbols/dwarf/cursor.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

/* The words that follow the magic number, padding, the size of an instruction and of a word. */
enum header_word {
    FUNCTION_COUNT,
    FILE_COUNT,
    TEXT_START,
    NAMES_OFFSET,
    UNITS_OFFSET,
    FILES_OFFSET,
    VALUES_OFFSET,
    FUNCTIONS_OFFSET,
    HEADER_WORDS
};

static bool read_header(struct extent section, size_t word_size, uint64_t words[HEADER_WORDS])
{
    uint8_t bytes[(1 + HEADER_WORDS) * sizeof(uint64_t)];
    if (!extent_read(section, 0, bytes, sizeof(bytes)))
        return false;
    struct cursor header = cursor_over(bytes, sizeof(bytes));
    const uint64_t magic = cursor_unsigned(&header, 4);
    cursor_take(&header, 4);
    for (size_t i = 0; i < HEADER_WORDS; i++)
        words[i] = cursor_unsigned(&header, word_size);
    return magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20;
}

void go_symbols_add(struct symbol_index *table, const struct elf_image *image)
{
    const Elf64_Shdr *found = elf_section_named(image, ".gopclntab");
    const struct extent section = elf_section_extent(
        image, found ? found : elf_section_named(image, ".data.rel.ro.gopclntab"));
    const Elf64_Shdr *text = elf_section_named(image, ".text");
    uint64_t words[HEADER_WORDS];
    if (!text || !read_header(section, image->is_64 ? 8 : 4, words) ||
        !symbol_index_add_source(table, extent_from(section, words[NAMES_OFFSET])))
        return;
    /* A C linker puts its own start-up code first, and then only the header can tell. */
    if (!words[TEXT_START] && elf_section_named(image, ".init"))
        return;
    const uint64_t base = words[TEXT_START] ? words[TEXT_START] : text->sh_addr;
    const struct extent functions = extent_from(section, words[FUNCTIONS_OFFSET]);
    uint8_t *bytes = extent_load(functions, ELF_SECTION_LIMIT);
    if (!bytes)
        return;
    /* Pairs of a start and the offset of a record, then the end. A record's second field is the
     * name. */
    struct cursor pairs = cursor_over(bytes, functions.size);
    uint64_t start = cursor_unsigned(&pairs, 4);
    for (uint64_t i = 0; i < words[FUNCTION_COUNT]; i++) {
        struct cursor record = cursor_over(bytes, functions.size);
        cursor_take(&record, cursor_unsigned(&pairs, 4) + 4);
        const uint32_t name = (uint32_t)cursor_unsigned(&record, 4);
        const uint64_t end = cursor_unsigned(&pairs, 4);
        if (pairs.failed || record.failed || end < start)
            break;
        symbol_index_add(table,
                         (struct symbol){.start = base + start, .size = end - start, .name = name});
        start = end;
    }
    free(bytes);
}
