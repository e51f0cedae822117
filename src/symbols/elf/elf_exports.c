#include "symbols/elf/elf_exports.h"

#include <string.h>

#include "base/text/text.h"
#include "symbols/elf/elf_symbols.h"

enum {
    TABLE_LIMIT = 32 << 20
};

struct search {
    const char *name;
    bool found;
};

/* Node exports tens of thousands of C++ names, of which only V8's version is ever asked for. */
static bool is_wanted(const char *name)
{
    return !text_starts_with(name, "_Z") || text_starts_with(name, "_ZN2v88internal7Version");
}

void elf_exports_visit(const struct elf_image *image,
                       void (*visit)(void *context, const char *name, uint64_t address),
                       void *context)
{
    const struct stored_symbols stored = elf_symbols_find_dynamic(image);
    Elf64_Sym *symbols = image->is_64 ? file_range_load(stored.entries, TABLE_LIMIT) : NULL;
    char *names = symbols ? file_range_load(stored.names, TABLE_LIMIT) : NULL;
    for (size_t i = 0; names && i < stored.entries.size / sizeof(*symbols); i++)
        if (symbols[i].st_shndx != SHN_UNDEF && symbols[i].st_name < stored.names.size &&
            is_wanted(names + symbols[i].st_name))
            visit(context, names + symbols[i].st_name, symbols[i].st_value);
    free(symbols);
    free(names);
}

/* The Bloom filter of DT_GNU_HASH rules out nearly every name that is not there. */
static bool may_have(const struct elf_image *image, const char *name)
{
    struct {
        uint32_t buckets, first_symbol, bloom_words, bloom_shift;
    } header;
    const uint64_t address = elf_dynamic_value(image, DT_GNU_HASH);
    const struct file_range table = elf_range_at(image, address);
    if (!address || !file_range_read(table, 0, &header, sizeof(header)) || !header.bloom_words ||
        header.bloom_shift >= 32)
        return true;
    uint32_t hash = 5381;
    for (const char *each = name; *each; each++)
        hash = hash * 33 + (uint8_t)*each;
    uint64_t word = 0;
    file_range_read(table, sizeof(header) + hash / 64 % header.bloom_words * sizeof(word), &word,
                    sizeof(word));
    return word >> hash % 64 & word >> (hash >> header.bloom_shift) % 64 & 1;
}

static void compare_name(void *context, const char *name, uint64_t address)
{
    struct search *search = context;
    search->found |= address && strcmp(name, search->name) == 0;
}

bool elf_exports_have(const struct elf_image *image, const char *name)
{
    struct search search = {name, false};
    if (may_have(image, name))
        elf_exports_visit(image, compare_name, &search);
    return search.found;
}
