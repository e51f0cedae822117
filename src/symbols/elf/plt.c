#include "symbols/elf/plt.h"

#include "base/buffer.h"
#include "base/map.h"
#include "base/text/text.h"
#include "symbols/dwarf/cursor.h"
#include "symbols/elf/elf_symbols.h"

enum {
    PLT_LIMIT = 4 << 20,
    NAMES_LIMIT = 32 << 20,
    RELOCATIONS_PER_READ = 4096,
    STUB_SIZE = 16,
    SHORT_STUB_SIZE = 8,
};

struct plt_stub {
    uint64_t start;
    uint64_t size;
    uint64_t slot;
    uint64_t next; /* another stub with the same slot, counted from 1 */
};

struct plt_reader {
    const struct elf_image *image;
    const struct symbol_index *functions;
    struct stored_symbols dynamic;
    VEC(struct plt_stub) stubs;
    struct map by_slot;
    struct buffer names;
    VEC(struct symbol) symbols;
};

static bool is_plt(const struct elf_image *image, const Elf64_Shdr *section)
{
    if (!(section->sh_flags & SHF_EXECINSTR))
        return false;
    const char *name = elf_section_name(image, section);
    return text_starts_with(name, ".plt") || strcmp(name, ".iplt") == 0;
}

bool plt_holds(const struct elf_image *image, uint64_t address)
{
    vec_each (section, &image->sections)
        if (address - section->sh_addr < section->sh_size && is_plt(image, section))
            return true;
    return false;
}

static void add_stub(struct plt_reader *reader, uint64_t start, uint64_t size, uint64_t slot)
{
    vec_push(&reader->stubs, (struct plt_stub){start, size, slot, map_get(&reader->by_slot, slot)});
    map_put(&reader->by_slot, slot, reader->stubs.count);
}

/* [endbr] [mov $index, %r11d] [bnd] jmp *slot. Returns 0 for anything else. */
static uint64_t decode_x86(const struct elf_image *image, struct dwarf_cursor code,
                           uint64_t address, uint64_t got)
{
    enum {
        JUMP_ABSOLUTE = 0x25ff, /* relative to the next instruction in 64-bit code */
        JUMP_FROM_EBX = 0xa3ff,
    };
    const uint8_t *first = code.at;
    if (memcmp(code.at, "\xf3\x0f\x1e", 3) == 0)
        cursor_take(&code, 4);
    if (memcmp(code.at, "\x41\xbb", 2) == 0)
        cursor_take(&code, 6);
    if (cursor_has_more(&code) && *code.at == 0xf2)
        cursor_take(&code, 1);
    const uint64_t operation = cursor_unsigned(&code, 2);
    const uint64_t operand = cursor_signed(&code, 4);
    if (code.failed || (operation != JUMP_ABSOLUTE && operation != JUMP_FROM_EBX))
        return 0;
    if (image->machine == EM_X86_64)
        return address + (uint64_t)(code.at - first) + operand;
    return (uint32_t)(operation == JUMP_FROM_EBX ? got + operand : operand);
}

static void find_x86_stubs(struct plt_reader *reader, const Elf64_Shdr *section,
                           const uint8_t *code)
{
    const uint64_t got = elf_dynamic_value(reader->image, DT_PLTGOT);
    /* Stubs that are never bound lazily are a jump and two bytes of padding. */
    const bool is_short = section->sh_size >= SHORT_STUB_SIZE && code[0] == 0xff &&
                          memcmp(code + SHORT_STUB_SIZE - 2, "\x66\x90", 2) == 0;
    const size_t size = is_short ? SHORT_STUB_SIZE : STUB_SIZE;
    for (size_t at = 0; at + size <= section->sh_size; at += size) {
        const uint64_t address = section->sh_addr + at;
        const uint64_t slot = decode_x86(reader->image, cursor_over(code + at, size), address, got);
        if (slot)
            add_stub(reader, address, size, slot);
    }
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset]; add; [autia1716] br x17 */
static void find_arm64_stubs(struct plt_reader *reader, const Elf64_Shdr *section,
                             const uint32_t *code)
{
    const uint32_t bti = 0xd503245f;
    const uint32_t branch = 0xd61f0220;
    const size_t count = section->sh_size / sizeof(*code);
    for (size_t at = 0; at + 3 < count; at++) {
        if ((code[at] & 0x9f00001f) != 0x90000010 || (code[at + 1] & 0xffc003ff) != 0xf9400211)
            continue;
        const uint64_t address = section->sh_addr + at * sizeof(*code);
        const uint64_t pages = sign_extend((code[at] >> 3 & 0x1ffffc) | (code[at] >> 29 & 3), 21);
        const uint64_t slot = (((address >> 12) + pages) << 12) + (code[at + 1] >> 10 & 0xfff) * 8;
        const size_t before = at && code[at - 1] == bti ? sizeof(*code) : 0;
        const size_t after = code[at + 3] == branch ? 0 : sizeof(*code);
        add_stub(reader, address - before, before + STUB_SIZE + after, slot);
    }
}

static char *ifunc_name(const struct plt_reader *reader, uint64_t resolver)
{
    const struct symbol *symbol = symbol_index_find(reader->functions, resolver);
    return symbol && symbol->start == resolver
               ? symbol_index_name(reader->functions, symbol, RANK_RESOLVER)
               : NULL;
}

static void name_stubs(struct plt_reader *reader, struct dwarf_cursor relocation)
{
    const size_t word = reader->image->word_size;
    const uint64_t slot = cursor_unsigned(&relocation, word);
    uint64_t stub = map_get(&reader->by_slot, slot);
    if (!stub || reader->names.size > NAMES_LIMIT)
        return;
    map_remove(&reader->by_slot, slot);
    const uint64_t info = cursor_unsigned(&relocation, word);
    const uint64_t index = reader->image->is_64 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
    uint64_t addend = cursor_unsigned(&relocation, word);
    if (relocation.failed) /* without a field of its own, it is in the slot */
        file_range_read(elf_range_at(reader->image, slot), 0, &addend, word);
    char *name = index ? elf_symbols_name(reader->image, reader->dynamic, index)
                       : ifunc_name(reader, addend);
    for (; name && stub; stub = reader->stubs.items[stub - 1].next)
        vec_push(&reader->symbols,
                 (struct symbol){.start = reader->stubs.items[stub - 1].start,
                                 .size = (uint32_t)reader->stubs.items[stub - 1].size,
                                 .name = (uint32_t)reader->names.size});
    if (name)
        buffer_add(&reader->names, name, strlen(name) + 1);
    free(name);
}

static void read_relocations(struct plt_reader *reader, const Elf64_Shdr *section)
{
    const size_t size = reader->image->word_size * (section->sh_type == SHT_RELA ? 3 : 2);
    const struct file_range table = elf_section_range(reader->image, section);
    const size_t step = RELOCATIONS_PER_READ * size;
    for (uint64_t at = 0; at < table.size && at < ELF_SECTION_LIMIT; at += step) {
        const size_t length = table.size - at < step ? table.size - at : step;
        uint8_t *chunk = file_range_load(file_range_part(table, at, length), step);
        for (size_t i = 0; chunk && i + size <= length; i += size)
            name_stubs(reader, cursor_over(chunk + i, size));
        free(chunk);
    }
}

/* A large library has tens of thousands of stubs, and each read of its file costs a page fault. */
static struct file_range copy_in_memory(struct file_range range)
{
    void *bytes = file_range_load(range, NAMES_LIMIT);
    return bytes ? file_range_of_memory(bytes, range.size) : file_range_retain(range);
}

void plt_read(struct symbol_index *table, const struct elf_image *image,
              const struct symbol_index *functions)
{
    const struct stored_symbols dynamic = elf_symbols_find_dynamic(image);
    struct plt_reader reader = {
        .image = image,
        .functions = functions,
        .dynamic = {copy_in_memory(dynamic.entries), copy_in_memory(dynamic.names)}};
    vec_each (section, &image->sections) {
        void *code = is_plt(image, section) && reader.stubs.count < PLT_LIMIT / STUB_SIZE
                         ? file_range_load(elf_section_range(image, section), PLT_LIMIT)
                         : NULL;
        if (code && (image->machine == EM_X86_64 || image->machine == EM_386))
            find_x86_stubs(&reader, section, code);
        else if (code && image->machine == EM_AARCH64)
            find_arm64_stubs(&reader, section, code);
        free(code);
    }
    vec_each (section, &image->sections)
        if (section->sh_type == SHT_RELA || section->sh_type == SHT_REL)
            read_relocations(&reader, section);
    const size_t names_size = reader.names.size;
    struct file_range names = file_range_of_memory(buffer_take(&reader.names), names_size);
    if (symbol_index_add_source(table, names))
        vec_each (symbol, &reader.symbols)
            symbol_index_add(table, *symbol);
    symbol_index_sort(table);
    file_range_release(&names);
    file_range_release(&reader.dynamic.entries);
    file_range_release(&reader.dynamic.names);
    vec_free(&reader.stubs);
    vec_free(&reader.symbols);
    map_free(&reader.by_slot);
}
