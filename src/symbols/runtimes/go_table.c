#include "symbols/runtimes/go_table.h"

#include <sys/param.h>

#include "symbols/dwarf/cursor.h"

/* The magic number of each format, named for the release that began it. */
#define GO_1_2 0xfffffffbU
#define GO_1_16 0xfffffffaU
#define GO_1_18 0xfffffff0U
#define GO_1_20 0xfffffff1U

enum {
    HEADER_START = 8, /* the magic number, padding, and the sizes of an instruction and a word */
    MODULE_TEXT_WORD = 22,   /* where `text` lies in runtime.moduledata */
    FLAG_WRITES_SP = 1 << 1, /* FuncFlagSPWrite */
    VALUE_STEP_SIZE = 8,     /* the most that one byte of code adds to a list of values */
    VALUES_LIMIT = 1 << 20,
    SEARCH_CHUNK = 64 << 10,
};

/* The 32-bit fields of runtime._func that follow its address. Older formats end sooner. */
enum go_field {
    FIELD_NAME,
    FIELD_FRAME_SIZES = 3,
    FIELD_FILES,
    FIELD_LINES,
    FIELD_UNIT = 7,
    FIELD_START_LINE, /* from 1.20; before that, the next field lies here */
    FIELD_FLAGS,      /* in its second byte */
    FIELD_COUNT,
};

struct go_table {
    uint32_t format;
    uint8_t quantum;   /* the size of the shortest instruction */
    size_t entry_size; /* of each number in `functions`, and of a record's address */
    uint64_t text;     /* what those addresses count from */
    uint64_t count;
    struct file_range functions; /* pairs of an address and a record's offset, then the end */
    struct file_range records;
    struct file_range names;
    struct file_range units; /* offsets in `files` */
    struct file_range files;
    struct file_range values;
};

struct go_function {
    uint64_t start;
    uint32_t fields[FIELD_COUNT];
};

/* 0 past the end. */
static uint64_t number_at(struct file_range range, uint64_t index, size_t size)
{
    uint64_t number = 0;
    return file_range_read(range, index * size, &number, size) ? number : 0;
}

/* The first aligned place in a range, at or after `*offset`, that holds the `size` bytes. */
static bool find_bytes(struct file_range range, const void *bytes, size_t size, size_t alignment,
                       uint64_t *offset)
{
    char *chunk = xreallocarray(NULL, SEARCH_CHUNK, 1);
    bool found = false;
    while (!found && *offset < MIN(range.size, ELF_SECTION_LIMIT)) {
        const size_t length = MIN(range.size - *offset, SEARCH_CHUNK);
        if (!file_range_read(range, *offset, chunk, length))
            break;
        size_t at = 0;
        while (at + size <= length && !(found = memcmp(chunk + at, bytes, size) == 0))
            at += alignment;
        *offset += found ? at : length;
    }
    free(chunk);
    return found;
}

/* Some linkers leave a relocated word empty in the file. This gives the word's value from its
 * address or, with `by_value`, its address from its value; or 0. */
static uint64_t find_relocation(const struct elf_image *image, uint64_t wanted, bool by_value)
{
    const struct file_range table = elf_named_range(image, ".rela.dyn");
    const uint64_t known = by_value ? offsetof(Elf64_Rela, r_addend) : 0;
    Elf64_Rela found;
    for (uint64_t at = 0; image->is_64 && find_bytes(table, &wanted, 8, 8, &at); at += 8)
        if (at % sizeof(found) == known &&
            file_range_read(table, at - known, &found, sizeof(found)))
            return by_value ? found.r_offset : (uint64_t)found.r_addend;
    return 0;
}

static uint64_t pointer_at(const struct elf_image *image, uint64_t address)
{
    const uint64_t stored = number_at(elf_range_at(image, address), 0, image->word_size);
    return stored ? stored : find_relocation(image, address, false);
}

/* runtime.moduledata starts with the addresses of the table and of its names. */
static uint64_t text_in_module(const struct elf_image *image, uint64_t module, uint64_t names)
{
    return module && pointer_at(image, module + image->word_size) == names
               ? pointer_at(image, module + MODULE_TEXT_WORD * image->word_size)
               : 0;
}

/* From 1.26 the table does not say where Go's code starts, and a C linker puts other code first. */
static uint64_t find_text(const struct elf_image *image, uint64_t table, uint64_t names)
{
    static const char *const homes[] = {".go.module", ".noptrdata"};
    const size_t word = image->word_size;
    uint64_t text = 0;
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        const Elf64_Shdr *home = elf_section_named(image, homes[i]);
        const struct file_range data = elf_section_range(image, home);
        for (uint64_t at = 0; home && !text && find_bytes(data, &table, word, word, &at);
             at += word)
            text = text_in_module(image, home->sh_addr + at, names);
    }
    return text ? text : text_in_module(image, find_relocation(image, table, true), names);
}

static void read_first_format(struct go_table *table, struct file_range whole, size_t word)
{
    table->functions = file_range_from(whole, HEADER_START + word);
    table->records = table->names = table->files = table->values = whole;
    const struct file_range last = file_range_from(table->functions, (2 * table->count + 1) * word);
    table->units = file_range_from(whole, number_at(last, 0, 4));
}

static bool read_header(struct go_table *table, const struct elf_image *image, uint64_t address)
{
    const struct file_range whole = elf_range_at(image, address);
    const struct file_range words = file_range_from(whole, HEADER_START);
    const size_t word = image->word_size;
    *table = (struct go_table){.format = (uint32_t)number_at(whole, 0, 4),
                               .quantum = (uint8_t)number_at(whole, 6, 1),
                               .entry_size = word,
                               .count = number_at(words, 0, word)};
    const bool relative = table->format == GO_1_18 || table->format == GO_1_20;
    if (number_at(whole, 2, 2) || number_at(whole, 7, 1) != word || !table->quantum ||
        !table->count || table->count > SYMBOL_INDEX_LIMIT)
        return false;
    if (table->format == GO_1_2) {
        read_first_format(table, whole, word);
        return true;
    }
    if (!relative && table->format != GO_1_16)
        return false;
    struct file_range *const parts[] = {&table->names, &table->units, &table->files, &table->values,
                                        &table->functions};
    const size_t first = relative ? 3 : 2;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *parts[i] = file_range_from(whole, number_at(words, first + i, word));
    table->records = table->functions;
    if (!relative)
        return table->functions.size != 0;
    table->entry_size = 4;
    table->text = number_at(words, 2, word);
    if (!table->text && table->functions.size)
        table->text = find_text(image, address, address + number_at(words, first, word));
    return table->text && table->functions.size;
}

/* A C linker merges the table of a position-independent program into another section. */
static bool search_for_table(struct go_table *table, const struct elf_image *image)
{
    enum {
        MAX_CANDIDATES = 64
    };
    static const uint32_t formats[] = {GO_1_20, GO_1_18, GO_1_16, GO_1_2};
    const Elf64_Shdr *home = elf_section_named(image, ".data.rel.ro");
    const struct file_range data = elf_section_range(image, home);
    for (size_t i = 0; home && i < COUNT_OF(formats); i++) {
        uint64_t at = 0;
        for (int tries = 0; tries < MAX_CANDIDATES && find_bytes(data, &formats[i], 4, 4, &at);
             tries++, at += 4)
            if (read_header(table, image, home->sh_addr + at))
                return true;
    }
    return false;
}

struct go_table *go_table_open(const struct elf_image *image)
{
    const Elf64_Shdr *own = elf_section_named(image, ".gopclntab");
    own = own ? own : elf_section_named(image, ".data.rel.ro.gopclntab");
    struct go_table table;
    if (own ? !read_header(&table, image, own->sh_addr)
            : !elf_section_named(image, ".go.buildinfo") || !search_for_table(&table, image))
        return NULL;
    return memcpy(xcalloc(1, sizeof(table)), &table, sizeof(table));
}

static void add_pairs(const struct go_table *table, struct symbol_index *index,
                      struct dwarf_cursor pairs, struct dwarf_cursor records)
{
    const size_t size = table->entry_size;
    for (uint64_t start = cursor_unsigned(&pairs, size);;) {
        struct dwarf_cursor record = records;
        cursor_take(&record, cursor_unsigned(&pairs, size) + size);
        const uint32_t name = (uint32_t)cursor_unsigned(&record, 4);
        const uint64_t end = cursor_unsigned(&pairs, size);
        if (pairs.failed || record.failed || end < start)
            break;
        symbol_index_add(index, (struct symbol){.start = table->text + start,
                                                .size = (uint32_t)(end - start),
                                                .name = name});
        start = end;
    }
}

void go_table_add_symbols(const struct go_table *table, struct symbol_index *index)
{
    if (!table || !symbol_index_add_source(index, table->names))
        return;
    const size_t size = table->entry_size;
    const struct file_range functions =
        file_range_part(table->functions, 0, (2 * table->count + 1) * size);
    const uint64_t last = number_at(functions, 2 * table->count - 1, size);
    const struct file_range records = file_range_part(table->records, 0, last + size + 4);
    void *pair_bytes = file_range_load(functions, ELF_SECTION_LIMIT);
    void *record_bytes = file_range_load(records, ELF_SECTION_LIMIT);
    if (pair_bytes && record_bytes)
        add_pairs(table, index, cursor_over(pair_bytes, functions.size),
                  cursor_over(record_bytes, records.size));
    free(pair_bytes);
    free(record_bytes);
}

static uint64_t start_of(const struct go_table *table, uint64_t function)
{
    return table->text + number_at(table->functions, 2 * function, table->entry_size);
}

static bool find_function(const struct go_table *table, uint64_t address, struct go_function *out)
{
    if (!table || address < start_of(table, 0) || address >= start_of(table, table->count))
        return false;
    uint64_t low = 0;
    for (uint64_t high = table->count; high - low > 1;) {
        const uint64_t middle = low + (high - low) / 2;
        *(start_of(table, middle) <= address ? &low : &high) = middle;
    }
    out->start = start_of(table, low);
    const uint64_t record = number_at(table->functions, 2 * low + 1, table->entry_size);
    if (!file_range_read(table->records, record + table->entry_size, out->fields,
                         sizeof(out->fields)))
        return false;
    if (table->format != GO_1_20) {
        out->fields[FIELD_FLAGS] = table->format == GO_1_2 ? 0 : out->fields[FIELD_START_LINE];
        out->fields[FIELD_START_LINE] = 0;
    }
    if (table->format == GO_1_2)
        out->fields[FIELD_UNIT] = 0;
    return true;
}

/* A list holds pairs: a change of the value, and the length of the code that has the new value.
 * The result is -1 if the list does not reach the address. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        enum go_field list, uint64_t address)
{
    const uint64_t distance = address - function->start;
    const struct file_range rest = file_range_from(table->values, function->fields[list]);
    const uint64_t size = MIN(rest.size, MIN((distance + 2) * VALUE_STEP_SIZE, VALUES_LIMIT));
    void *bytes =
        function->fields[list] ? file_range_load(file_range_part(rest, 0, size), size) : NULL;
    if (!bytes)
        return -1;
    struct dwarf_cursor cursor = cursor_over(bytes, size);
    uint64_t value = UINT64_MAX;
    uint64_t covered = 0;
    while (covered <= distance && !cursor.failed) {
        const uint64_t change = cursor_uleb(&cursor);
        cursor.failed |= !change && covered;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        covered += cursor_uleb(&cursor) * table->quantum;
    }
    free(bytes);
    return cursor.failed || value > INT32_MAX ? -1 : (int32_t)value;
}

bool go_table_frame_at(const struct go_table *table, uint64_t address, struct go_frame *out)
{
    struct go_function function;
    if (!find_function(table, address, &function))
        return false;
    *out = (struct go_frame){.size = value_at(table, &function, FIELD_FRAME_SIZES, address),
                             .switches_stack = function.fields[FIELD_FLAGS] >> 8 & FLAG_WRITES_SP};
    return true;
}

static struct function_source line_at(const struct go_table *table,
                                      const struct go_function *function, uint64_t address)
{
    const int32_t file = value_at(table, function, FIELD_FILES, address);
    const int32_t line = value_at(table, function, FIELD_LINES, address);
    struct function_source source = {.language = LANGUAGE_GO};
    uint32_t name = 0;
    if (file >= 0 && line > 0 &&
        file_range_read(table->units, (function->fields[FIELD_UNIT] + (uint64_t)file) * 4, &name,
                        4))
        source.file = file_range_string(table->files, name);
    if (source.file && strcmp(source.file, "<autogenerated>") == 0) {
        free(source.file);
        source.file = NULL;
    }
    source.line = source.file ? (uint32_t)line : 0;
    return source;
}

struct function_source go_table_line_at(const struct go_table *table, uint64_t address)
{
    struct go_function function;
    return find_function(table, address, &function) ? line_at(table, &function, address)
                                                    : (struct function_source){0};
}

struct function_source go_table_source_at(const struct go_table *table, uint64_t address)
{
    struct go_function function;
    if (!find_function(table, address, &function))
        return (struct function_source){0};
    /* Without a prologue, the first instruction belongs to a statement. */
    struct function_source source = line_at(table, &function, function.start);
    if (source.file && function.fields[FIELD_START_LINE])
        source.line = function.fields[FIELD_START_LINE];
    return source;
}
