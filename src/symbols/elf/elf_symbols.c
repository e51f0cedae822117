#include "symbols/elf/elf_symbols.h"

#include <string.h>
#include <sys/param.h>

enum {
    SYMBOLS_PER_READ = 2048,
    VERSION_HIDDEN = 0x8000, /* in .gnu.version */
};

size_t elf_symbol_size(const struct elf_image *image)
{
    return image->is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static Elf64_Sym decode_symbol(const struct elf_image *image, const void *bytes)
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

static struct stored_symbols find_by_section(const struct elf_image *image, uint32_t type)
{
    vec_each (section, &image->sections)
        if (section->sh_type == type && section->sh_link < image->sections.count)
            return (struct stored_symbols){
                elf_section_range(image, section),
                elf_section_range(image, &image->sections.items[section->sh_link])};
    return (struct stored_symbols){0};
}

/* DT_GNU_HASH stores no count, but the last symbol ends the chain of the highest bucket. */
static uint64_t count_by_gnu_hash(const struct elf_image *image, struct file_range table)
{
    enum {
        MAX_CHAIN = 4096
    };
    struct {
        uint32_t buckets, first_symbol, bloom_words, bloom_shift;
    } header;
    if (!file_range_read(table, 0, &header, sizeof(header)))
        return 0;
    const uint64_t buckets = sizeof(header) + (uint64_t)header.bloom_words * image->word_size;
    const uint64_t size = header.buckets * sizeof(uint32_t);
    uint32_t *starts = file_range_load(file_range_part(table, buckets, size), SYMBOL_INDEX_LIMIT);
    uint64_t last = 0;
    for (size_t i = 0; starts && i < header.buckets; i++)
        last = starts[i] > last ? starts[i] : last;
    free(starts);
    if (last < header.first_symbol)
        return header.first_symbol;
    const struct file_range chains = file_range_from(table, buckets + size);
    uint32_t hash = 0;
    for (int step = 0; step < MAX_CHAIN && !(hash & 1); step++, last++)
        if (!file_range_read(chains, (last - header.first_symbol) * sizeof(hash), &hash,
                             sizeof(hash)))
            break;
    return last;
}

static struct file_range dynamic_table(const struct elf_image *image, int64_t tag)
{
    const uint64_t address = elf_dynamic_value(image, tag);
    return address ? elf_range_at(image, address) : (struct file_range){0};
}

struct stored_symbols elf_symbols_find_dynamic(const struct elf_image *image)
{
    const struct stored_symbols stored = find_by_section(image, SHT_DYNSYM);
    if (stored.entries.size)
        return stored;
    uint32_t chains = 0;
    const uint64_t count =
        file_range_read(dynamic_table(image, DT_HASH), sizeof(chains), &chains, sizeof(chains))
            ? chains
            : count_by_gnu_hash(image, dynamic_table(image, DT_GNU_HASH));
    return (struct stored_symbols){
        file_range_part(dynamic_table(image, DT_SYMTAB), 0, count * elf_symbol_size(image)),
        dynamic_table(image, DT_STRTAB)};
}

/* The end of the executable section or segment that holds a symbol, or 0 if it is not code. */
static uint64_t code_end(const struct elf_image *image, const Elf64_Sym *symbol)
{
    if (symbol->st_shndx < MIN(image->sections.count, SHN_LORESERVE)) {
        const Elf64_Shdr *section = &image->sections.items[symbol->st_shndx];
        const bool inside = symbol->st_value - section->sh_addr < section->sh_size;
        return inside && section->sh_flags & SHF_EXECINSTR ? section->sh_addr + section->sh_size
                                                           : 0;
    }
    const Elf64_Phdr *segment = elf_segment_at(image, symbol->st_value);
    return segment && segment->p_flags & PF_X ? segment->p_vaddr + segment->p_memsz : 0;
}

static enum symbol_rank rank_of(const Elf64_Sym *symbol)
{
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return RANK_RESOLVER;
    if (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
        return RANK_LOCAL;
    return ELF64_ST_BIND(symbol->st_info) == STB_WEAK ? RANK_WEAK : RANK_GLOBAL;
}

/* `symbol` has what the entry itself does not say. */
static void add_symbol(struct symbol_index *table, const struct elf_image *image, Elf64_Sym stored,
                       enum symbol_kind kind, struct symbol symbol)
{
    if (!stored.st_name || stored.st_shndx == SHN_UNDEF || stored.st_shndx == SHN_ABS)
        return;
    const unsigned type = ELF64_ST_TYPE(stored.st_info);
    if (image->machine == EM_ARM && type == STT_FUNC)
        stored.st_value &= ~UINT64_C(1); /* the Thumb bit */
    symbol.start = stored.st_value;
    symbol.size = (uint32_t)MIN(stored.st_size, UINT32_MAX);
    symbol.name = stored.st_name;
    symbol.rank = (uint8_t)rank_of(&stored);
    /* Linkers make hidden symbols local, and list them after any file. */
    if (symbol.rank != RANK_LOCAL || ELF64_ST_VISIBILITY(stored.st_other) != STV_DEFAULT)
        symbol.file = 0;
    if (kind == SYMBOLS_DATA) {
        if (type == STT_OBJECT)
            symbol_index_add(table, symbol);
        return;
    }
    const bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE;
    const uint64_t end = is_code ? code_end(image, &stored) : 0;
    if (!end)
        return;
    symbol.unsized = !symbol.size;
    if (symbol.unsized || symbol.size > end - symbol.start)
        symbol.size = (uint32_t)MIN(end - symbol.start, UINT32_MAX);
    symbol_index_add(table, symbol);
}

static bool add_stored(struct symbol_index *table, const struct elf_image *image,
                       struct stored_symbols stored, struct file_range versions,
                       enum symbol_kind kind)
{
    const size_t size = elf_symbol_size(image);
    const size_t count = stored.entries.size / size;
    if (!count || count > (size_t)4 * SYMBOL_INDEX_LIMIT ||
        !symbol_index_add_source(table, stored.names))
        return false;
    char *chunk = xcalloc(SYMBOLS_PER_READ, size);
    uint32_t file = 0;
    for (size_t first = 0; first < count; first += SYMBOLS_PER_READ) {
        const size_t wanted = count - first < SYMBOLS_PER_READ ? count - first : SYMBOLS_PER_READ;
        if (!file_range_read(stored.entries, first * size, chunk, wanted * size))
            break;
        uint16_t version[SYMBOLS_PER_READ] = {0};
        file_range_read(versions, first * sizeof(*version), version, wanted * sizeof(*version));
        for (size_t i = 0; i < wanted; i++) {
            const Elf64_Sym entry = decode_symbol(image, chunk + i * size);
            file = ELF64_ST_TYPE(entry.st_info) == STT_FILE ? entry.st_name : file;
            add_symbol(table, image, entry, kind,
                       (struct symbol){.file = file, .outdated = version[i] & VERSION_HIDDEN});
        }
    }
    free(chunk);
    return true;
}

bool elf_symbols_add_full(struct symbol_index *table, const struct elf_image *image,
                          enum symbol_kind kind)
{
    return add_stored(table, image, find_by_section(image, SHT_SYMTAB), (struct file_range){0},
                      kind);
}

void elf_symbols_add_dynamic(struct symbol_index *table, const struct elf_image *image,
                             enum symbol_kind kind)
{
    add_stored(table, image, elf_symbols_find_dynamic(image), dynamic_table(image, DT_VERSYM),
               kind);
}

char *elf_symbols_name(const struct elf_image *image, struct stored_symbols stored, uint64_t index)
{
    const size_t size = elf_symbol_size(image);
    char bytes[sizeof(Elf64_Sym)];
    if (!file_range_read(stored.entries, index * size, bytes, size))
        return NULL;
    return file_range_string(stored.names, decode_symbol(image, bytes).st_name);
}
