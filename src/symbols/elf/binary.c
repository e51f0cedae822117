#include "symbols/elf/binary.h"

#include "base/text/text.h"
#include "symbols/dwarf/cursor.h"
#include "symbols/elf/demangle.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/elf/overloads.h"
#include "symbols/elf/plt.h"
#include "symbols/files/debug_file.h"
#include "symbols/unwind/cfi.h"

struct binary {
    struct elf_image *image;
    struct elf_image *debug;
    struct elf_image *shared;
    struct go_table *go;
    bool go_sought;
    struct symbol_index functions;
    struct symbol_index stubs;
    struct symbol_index variables;
    struct overloads overloads;
    struct cfi *eh_frame;
    struct cfi *debug_frame;
};

struct binary *binary_create(struct elf_image *image, struct elf_image *debug)
{
    struct binary *binary = xcalloc(1, sizeof(*binary));
    binary->image = image;
    binary->debug = debug;
    return binary;
}

struct binary *binary_clone(const struct binary *binary)
{
    struct elf_image *image =
        elf_image_is_intact(binary->image) ? elf_image_reopen(binary->image) : NULL;
    struct binary *clone = image ? binary_create(image, elf_image_reopen(binary->debug)) : NULL;
    if (clone)
        clone->shared = elf_image_reopen(binary->shared);
    return clone;
}

void binary_set_shared(struct binary *binary, struct elf_image *shared)
{
    elf_image_close(binary->shared);
    binary->shared = shared;
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    symbol_index_free(&binary->functions);
    symbol_index_free(&binary->stubs);
    symbol_index_free(&binary->variables);
    overloads_free(&binary->overloads);
    cfi_free(binary->eh_frame);
    cfi_free(binary->debug_frame);
    elf_image_close(binary->image);
    elf_image_close(binary->debug);
    elf_image_close(binary->shared);
    free(binary->go);
    free(binary);
}

const struct elf_image *binary_image(const struct binary *binary)
{
    return binary->image;
}

const struct elf_image *binary_dwarf_image(const struct binary *binary)
{
    if (binary->debug && elf_section_named(binary->debug, ".debug_info"))
        return binary->debug;
    return elf_section_named(binary->image, ".debug_info") ? binary->image : NULL;
}

const struct elf_image *binary_shared_image(const struct binary *binary)
{
    return binary->shared;
}

const struct go_table *binary_go_table(struct binary *binary)
{
    if (!binary->go_sought)
        binary->go = go_table_open(binary->image);
    binary->go_sought = true;
    return binary->go;
}

static struct cfi *eh_frame_of(struct binary *binary)
{
    if (!binary->eh_frame)
        binary->eh_frame = cfi_open_eh_frame(binary->image);
    return binary->eh_frame;
}

static struct cfi *debug_frame_of(struct binary *binary)
{
    if (!binary->debug_frame)
        binary->debug_frame = cfi_open_debug_frame(
            binary->debug && !elf_section_named(binary->image, ".debug_frame") ? binary->debug
                                                                               : binary->image);
    return binary->debug_frame;
}

static bool frame_bounds(struct binary *binary, uint64_t address, uint64_t *start, uint64_t *end)
{
    return cfi_bounds(eh_frame_of(binary), address, start, end) ||
           cfi_bounds(debug_frame_of(binary), address, start, end);
}

struct cfi_rule *binary_rule_at(struct binary *binary, uint64_t address)
{
    struct cfi_rule *rule = cfi_rule_at(eh_frame_of(binary), address);
    return rule ? rule : cfi_rule_at(debug_frame_of(binary), address);
}

static bool is_vdso(const struct elf_image *image)
{
    char *name = file_range_string(elf_symbols_find_dynamic(image).names,
                                   elf_dynamic_value(image, DT_SONAME));
    const bool matches = name && strcmp(name, "linux-vdso.so.1") == 0;
    free(name);
    return matches;
}

/* A vdso's entry points may be bare jumps to static functions, which then deserve their names. */
static void name_jump_targets(struct symbol_index *table, struct binary *binary)
{
    enum {
        JUMP = 0xe9,
        LONGEST_STUB = 9 /* endbr64; jmp */
    };
    const size_t count = binary->image->machine == EM_X86_64 ? table->symbols.count : 0;
    for (size_t i = 0; i < count; i++) {
        struct symbol symbol = table->symbols.items[i];
        uint8_t jump[1 + sizeof(int32_t)];
        const uint64_t next = symbol.start + symbol.size;
        if (symbol.size < sizeof(jump) || symbol.size > LONGEST_STUB ||
            !file_range_read(elf_range_at(binary->image, next - sizeof(jump)), 0, jump,
                             sizeof(jump)))
            continue;
        struct dwarf_cursor distance = cursor_over(jump + 1, sizeof(int32_t));
        const uint64_t target = next + cursor_signed(&distance, sizeof(int32_t));
        uint64_t end = UINT64_MAX;
        symbol.start = 0;
        if (jump[0] == JUMP && frame_bounds(binary, target, &symbol.start, &end)) {
            symbol.size = (uint32_t)(end - symbol.start);
            symbol_index_add(table, symbol);
        }
    }
}

static const struct symbol_index *symbols_of(struct binary *binary, enum symbol_kind kind)
{
    struct symbol_index *table = kind == SYMBOLS_CODE ? &binary->functions : &binary->variables;
    if (table->sorted)
        return table;
    if (!(binary->debug && elf_symbols_add_full(table, binary->debug, kind)))
        elf_symbols_add_full(table, binary->image, kind);
    /* A table that was partly stripped may lack even the exports. */
    const uint64_t exports = elf_symbols_find_dynamic(binary->image).entries.size;
    if (table->symbols.count <= exports / elf_symbol_size(binary->image)) {
        elf_symbols_add_dynamic(table, binary->image, kind);
        if (kind == SYMBOLS_CODE && is_vdso(binary->image))
            name_jump_targets(table, binary);
        if (kind == SYMBOLS_CODE)
            go_table_add_symbols(binary_go_table(binary), table);
        struct elf_image *embedded = debug_file_embedded(binary->image);
        if (embedded)
            elf_symbols_add_full(table, embedded, kind);
        elf_image_close(embedded);
    }
    symbol_index_sort(table);
    return table;
}

static struct symbol_range range_of(const struct symbol_index *table, const struct symbol *symbol)
{
    return (struct symbol_range){symbol->start, symbol->size, table, symbol};
}

/* A symbol without a size does not reach into a function that the unwind table tells apart. */
static bool reaches(struct binary *binary, const struct symbol *symbol, uint64_t address)
{
    uint64_t start = 0;
    uint64_t end = UINT64_MAX;
    return !symbol->unsized || !frame_bounds(binary, address, &start, &end) ||
           start <= symbol->start;
}

struct symbol_range binary_function_at(struct binary *binary, uint64_t address)
{
    const struct symbol_index *functions = symbols_of(binary, SYMBOLS_CODE);
    const struct symbol *symbol = symbol_index_find(functions, address);
    if (symbol && reaches(binary, symbol, address))
        return range_of(functions, symbol);
    struct symbol_index *stubs = &binary->stubs;
    if (!stubs->sorted && plt_holds(binary->image, address))
        plt_read(stubs, binary->image, functions);
    symbol = symbol_index_find(stubs, address);
    if (symbol)
        return range_of(stubs, symbol);
    const Elf64_Phdr *segment = elf_segment_at(binary->image, address);
    uint64_t start = segment ? segment->p_vaddr : 0;
    uint64_t end = segment ? segment->p_vaddr + segment->p_memsz : 0;
    frame_bounds(binary, address, &start, &end);
    symbol_index_gap(functions, address, &start, &end);
    symbol_index_gap(stubs, address, &start, &end);
    return (struct symbol_range){.start = start, .size = end > start ? end - start : 0};
}

bool binary_variable_at(struct binary *binary, uint64_t address, struct symbol_range *out)
{
    const struct symbol_index *variables = symbols_of(binary, SYMBOLS_DATA);
    const struct symbol *symbol = symbol_index_find(variables, address);
    if (symbol)
        *out = range_of(variables, symbol);
    return symbol != NULL;
}

char *binary_demangle(struct binary *binary, const char *stored)
{
    return overloads_include(&binary->overloads, symbols_of(binary, SYMBOLS_CODE), stored)
               ? demangle_with_parameters(stored)
               : demangle(stored);
}

char *binary_symbol_name(struct binary *binary, const struct symbol_range *range)
{
    char *stored = range->table && elf_image_is_intact(binary->image)
                       ? symbol_index_name(range->table, range->symbol, RANK_LOCAL)
                       : NULL;
    if (!stored)
        return NULL;
    char *name =
        range->table == &binary->variables ? demangle(stored) : binary_demangle(binary, stored);
    free(stored);
    if (range->table != &binary->stubs)
        return name;
    char *stub = xasprintf("%s@plt", name);
    free(name);
    return stub;
}

enum function_presence binary_find_function(struct binary *binary, const char *name,
                                            function_matcher *is_named)
{
    const struct symbol_index *table = symbols_of(binary, SYMBOLS_CODE);
    enum function_presence found = FUNCTION_ABSENT;
    vec_each (symbol, &table->symbols) {
        const bool resolver = symbol->rank == RANK_RESOLVER;
        char *stored = resolver ? file_range_string(table->sources[symbol->source], symbol->name)
                                : symbol_index_name(table, symbol, RANK_LOCAL);
        if (!stored)
            continue;
        *strchrnul(stored, '@') = '\0';
        char *shown = binary_demangle(binary, stored);
        if (found != FUNCTION_INDIRECT && is_named(shown, name))
            found = resolver ? FUNCTION_INDIRECT : FUNCTION_DEFINED;
        free(shown);
        free(stored);
    }
    return found;
}

/* Link-time optimisation and Rust list made-up files, which have other endings. */
static enum language language_of_file(const char *file)
{
    static const struct {
        const char *ending;
        enum language language;
    } endings[] = {
        {".c", LANGUAGE_C},         {".cc", LANGUAGE_CPP},     {".cpp", LANGUAGE_CPP},
        {".cxx", LANGUAGE_CPP},     {".S", LANGUAGE_ASSEMBLY}, {".s", LANGUAGE_ASSEMBLY},
        {".f90", LANGUAGE_FORTRAN}, {".f", LANGUAGE_FORTRAN},
    };
    for (size_t i = 0; file && i < COUNT_OF(endings); i++)
        if (text_ends_with(file, endings[i].ending))
            return endings[i].language;
    return LANGUAGE_UNKNOWN;
}

struct function_source binary_source_at(struct binary *binary, uint64_t address)
{
    const struct symbol_index *functions = symbols_of(binary, SYMBOLS_CODE);
    const struct symbol *symbol = symbol_index_find(functions, address);
    if (!symbol)
        return (struct function_source){0};
    const struct file_range names = functions->sources[symbol->source];
    char *file = symbol->file ? file_range_string(names, symbol->file) : NULL;
    if (language_of_file(file))
        return (struct function_source){.file = file, .language = language_of_file(file)};
    free(file);
    char *name = file_range_string(names, symbol->name);
    const struct function_source source = {.language =
                                               name ? mangled_language(name) : LANGUAGE_UNKNOWN};
    free(name);
    return source;
}
