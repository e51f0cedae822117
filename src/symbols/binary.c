#include "symbols/binary.h"

#include "symbols/demangle.h"
#include "symbols/elf_symbols.h"

struct binary {
    struct elf_image *image;
    struct elf_image *debug;
    struct symbol_table symbols[2];
    bool loaded[2];
};

struct binary *binary_create(struct elf_image *image, struct elf_image *debug)
{
    struct binary *binary = xcalloc(1, sizeof(*binary));
    binary->image = image;
    binary->debug = debug;
    return binary;
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    symbol_table_free(&binary->symbols[0]);
    elf_image_close(binary->image);
    elf_image_close(binary->debug);
    free(binary);
}

const struct elf_image *binary_image(const struct binary *binary)
{
    return binary->image;
}

struct span binary_function_at(struct binary *binary, uint64_t address)
{
    struct symbol_table *table = &binary->symbols[0];
    if (!binary->loaded[0]) {
        binary->loaded[0] = true;
        if (!elf_symbols_add_full(table, binary->image, SYMBOLS_CODE))
            elf_symbols_add_dynamic(table, binary->image, SYMBOLS_CODE);
        symbol_table_sort(table);
    }
    const struct symbol *symbol = symbol_table_find(table, address);
    if (symbol)
        return (struct span){symbol->start, symbol->size, table, symbol};
    uint64_t start = 0;
    uint64_t end = UINT64_MAX;
    symbol_table_gap(table, address, &start, &end);
    return (struct span){.start = start, .size = end - start};
}

char *binary_span_name(const struct binary *binary, const struct span *span)
{
    char *stored = span->table && elf_image_is_intact(binary->image)
                       ? symbol_table_name(span->table, span->symbol)
                       : NULL;
    char *name = stored ? demangle(stored) : NULL;
    free(stored);
    return name;
}
