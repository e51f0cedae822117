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

static bool read_header(struct file_range section, size_t word_size, uint64_t words[HEADER_WORDS])
{
    uint8_t bytes[(1 + HEADER_WORDS) * sizeof(uint64_t)];
    if (!file_range_read(section, 0, bytes, sizeof(bytes)))
        return false;
    struct dwarf_cursor header = cursor_over(bytes, sizeof(bytes));
    const uint64_t magic = cursor_unsigned(&header, 4);
    cursor_take(&header, 4);
    for (size_t i = 0; i < HEADER_WORDS; i++)
        words[i] = cursor_unsigned(&header, word_size);
    return magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20;
}

void go_symbols_add(struct symbol_index *table, const struct elf_image *image)
{
    const bool is_plain = elf_section_named(image, ".gopclntab") != NULL;
    const struct file_range section =
        elf_named_range(image, is_plain ? ".gopclntab" : ".data.rel.ro.gopclntab");
    const Elf64_Shdr *text = elf_section_named(image, ".text");
    uint64_t words[HEADER_WORDS];
    if (!text || !read_header(section, image->word_size, words) ||
        !symbol_index_add_source(table, file_range_from(section, words[NAMES_OFFSET])))
        return;
    /* A C linker puts its own start-up code first, so Go's code does not begin at .text. */
    if (!words[TEXT_START] && elf_section_named(image, ".init"))
        return;
    const uint64_t base = words[TEXT_START] ? words[TEXT_START] : text->sh_addr;
    const struct file_range functions = file_range_from(section, words[FUNCTIONS_OFFSET]);
    uint8_t *bytes = file_range_load(functions, ELF_SECTION_LIMIT);
    if (!bytes)
        return;
    /* Pairs of a start and the offset of a record, then the end. A record's second field is the
     * name. */
    struct dwarf_cursor pairs = cursor_over(bytes, functions.size);
    uint64_t start = cursor_unsigned(&pairs, 4);
    for (uint64_t i = 0; i < words[FUNCTION_COUNT]; i++) {
        struct dwarf_cursor record = cursor_over(bytes, functions.size);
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
