#include "symbols/runtimes/cpython/python_code.h"

#include <sys/param.h>

#include "base/text/text.h"
#include "symbols/runtimes/cpython/python_lines.h"

enum {
    MAX_TEXT = 1024, /* characters */
    MAX_BYTECODE = 1 << 24,
    MAX_LINE_TABLE = 1 << 18,
    MAX_NAMES = 64,
    TRUSTED_STACKS = 16,
    PAGE = 4096,
    SEARCHED_PAGES = 4,
    OBJECT_ALIGNMENT = 8,
    TEXT_STATE = 32,
    TEXT_COMPACT = 1 << 5,
    TEXT_ASCII = 1 << 6,
};

static void free_code(struct python_code *code)
{
    free(code->name);
    free(code->file);
    free(code->line_table);
    free(code);
}

void python_codes_clear(struct python_codes *codes)
{
    vec_each_pointer (code, &codes->all)
        free_code(code);
    vec_free(&codes->all);
    vec_free(&codes->by_bytecode);
    map_free(&codes->by_address);
}

/* A file name that is not UTF-8 has each bad byte as a lone surrogate. */
static void add_character(struct buffer *out, uint32_t character)
{
    if (character >= 0xdc80 && character <= 0xdcff)
        buffer_add(out, &(uint8_t){(uint8_t)character}, 1);
    else if (!character || character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
        text_add_character(out, TEXT_REPLACEMENT);
    else
        text_add_character(out, character);
}

/* A str object as UTF-8, for the caller to free; or NULL. Its characters follow its header. */
static char *read_text(struct python_codes *codes, uint64_t address)
{
    uint8_t bytes[PYTHON_STRUCT_SIZE + MAX_TEXT * sizeof(uint32_t)];
    const size_t got = remote_read_some(codes->memory, address, bytes, PYTHON_STRUCT_SIZE);
    if (got <= TEXT_STATE)
        return NULL;
    const uint8_t state = bytes[TEXT_STATE];
    const size_t width = state >> 2 & 7;
    const uint64_t length = python_word(bytes, PYTHON_OBJECT_SIZE);
    const size_t wide_fields = codes->layout->minor >= 12 ? 16 : 24;
    const size_t start = codes->layout->ascii_size + (state & TEXT_ASCII ? 0 : wide_fields);
    if (!(state & TEXT_COMPACT) || (width != 1 && width != 2 && width != 4) || !length ||
        length > MAX_BYTECODE)
        return NULL;
    const size_t end = start + MIN(length, MAX_TEXT) * width;
    if (end > got && !remote_read(codes->memory, address, bytes, end))
        return NULL;
    struct buffer text = {0};
    for (size_t at = start; at < end; at += width) {
        uint32_t character = 0;
        memcpy(&character, bytes + at, width);
        add_character(&text, character);
    }
    return buffer_take(&text);
}

/* How many of the sorted codes start at or before an address. */
static size_t count_up_to(const struct python_codes *codes, uint64_t address)
{
    size_t low = 0;
    for (size_t high = codes->by_bytecode.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (codes->by_bytecode.items[middle]->bytecode <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct python_code *python_code_holding(const struct python_codes *codes, uint64_t instruction)
{
    const size_t count = count_up_to(codes, instruction);
    struct python_code *code = count ? codes->by_bytecode.items[count - 1] : NULL;
    return code && !code->gone && instruction - code->bytecode <= code->bytecode_size ? code : NULL;
}

/* Whatever was known to lie there has been freed. Before 3.11, code objects may share bytecode. */
static void index_bytecode(struct python_codes *codes, struct python_code *code)
{
    vec_reserve(&codes->by_bytecode, codes->by_bytecode.count + 1);
    struct python_code **items = codes->by_bytecode.items;
    const size_t end = count_up_to(codes, code->bytecode + code->bytecode_size - 1);
    const struct python_code *last = end ? items[end - 1] : NULL;
    code->has_twin = last && !last->gone && last->bytecode == code->bytecode &&
                     !python_inlines_calls(codes->layout);
    size_t first = end;
    while (first && items[first - 1]->bytecode + items[first - 1]->bytecode_size > code->bytecode)
        items[--first]->gone |= python_inlines_calls(codes->layout);
    memmove(items + first + 1, items + end,
            (codes->by_bytecode.count - end) * vec_item_size(&codes->by_bytecode));
    items[first] = code;
    codes->by_bytecode.count = codes->by_bytecode.count + 1 - (end - first);
}

static uint64_t identity_of(const struct python_layout *layout, const uint8_t *header,
                            const char *name)
{
    const uint64_t parts[] = {
        hash_bytes(name, strlen(name)), python_word(header, layout->code.file),
        python_word(header, layout->code.line_table),
        (uint32_t)python_int(header, layout->code.first_line),
        python_word(header,
                    python_inlines_calls(layout) ? PYTHON_OBJECT_SIZE : layout->code.bytecode)};
    return hash_bytes(parts, sizeof(parts));
}

/* Takes over `name`. */
static struct python_code *add_code(struct python_codes *codes, uint64_t address,
                                    const uint8_t *header, char *name)
{
    const struct python_layout *layout = codes->layout;
    struct python_code *code = xcalloc(1, sizeof(*code));
    *code = (struct python_code){
        .address = address,
        .bytecode = address + layout->code.bytecode,
        .bytecode_size = 2 * python_word(header, PYTHON_OBJECT_SIZE),
        .identity = identity_of(layout, header, name),
        .checked = codes->stack,
        .met_ns = codes->now_ns,
        .name = name,
        .file = read_text(codes, python_word(header, layout->code.file)),
        .first_line = (uint32_t)MAX(python_int(header, layout->code.first_line), 0),
        .names_address = python_word(header, layout->code.names),
        .line_table_address = python_word(header, layout->code.line_table)};
    if (!python_inlines_calls(layout)) {
        const uint64_t bytes = python_word(header, layout->code.bytecode);
        code->bytecode = bytes + PYTHON_BYTES_DATA;
        code->bytecode_size = remote_word(codes->memory, bytes + PYTHON_OBJECT_SIZE);
    }
    if (!code->file || !code->bytecode_size || code->bytecode_size > MAX_BYTECODE) {
        free_code(code);
        return NULL;
    }
    code->is_shim = strcmp(code->file, "<shim>") == 0 || strcmp(code->file, "__init__") == 0;
    vec_push(&codes->all, code);
    map_put_pointer(&codes->by_address, address, code);
    index_bytecode(codes, code);
    return code;
}

/* Code from exec and eval comes and goes all the time. */
static bool is_trusted(const struct python_codes *codes, const struct python_code *code)
{
    const bool dynamic = code->file[0] == '<' && !text_starts_with(code->file, "<frozen ");
    return codes->stack - code->checked < (dynamic ? 1 : TRUSTED_STACKS);
}

struct python_code *python_code_at(struct python_codes *codes, uint64_t address)
{
    const struct python_layout *layout = codes->layout;
    struct python_code *known = map_get_pointer(&codes->by_address, address);
    known = known && !known->gone ? known : NULL;
    if (!address || address % OBJECT_ALIGNMENT || (known && is_trusted(codes, known)))
        return known;
    uint8_t header[PYTHON_STRUCT_SIZE] = {0};
    /* A process that has just exited still has samples to be named. */
    if (!remote_read_some(codes->memory, address, header, sizeof(header)))
        return known;
    char *name = python_word(header, PYTHON_OBJECT_TYPE) == layout->code_type
                     ? read_text(codes, python_word(header, layout->code.name))
                     : NULL;
    if (known && name && identity_of(layout, header, name) == known->identity) {
        known->checked = codes->stack;
        free(name);
        return known;
    }
    if (known)
        known->gone = true;
    return name ? add_code(codes, address, header, name) : NULL;
}

struct python_code *python_code_search(struct python_codes *codes, uint64_t instruction)
{
    uint8_t page[PAGE];
    uint64_t end = instruction / OBJECT_ALIGNMENT * OBJECT_ALIGNMENT;
    for (int i = 0; python_inlines_calls(codes->layout) && i < SEARCHED_PAGES && end > PAGE; i++) {
        const uint64_t start = (end - 1) / PAGE * PAGE;
        if (!remote_read(codes->memory, start, page, end - start))
            return NULL;
        for (uint32_t at = (uint32_t)(end - start); at;) {
            at -= OBJECT_ALIGNMENT;
            if (python_word(page, at) != codes->layout->code_type)
                continue;
            python_code_at(codes, start + at - PYTHON_OBJECT_TYPE);
            return python_code_holding(codes, instruction);
        }
        end = start;
    }
    return NULL;
}

static void read_line_table(struct python_codes *codes, struct python_code *code)
{
    const uint64_t stated =
        remote_word(codes->memory, code->line_table_address + PYTHON_OBJECT_SIZE);
    const size_t size = MIN(stated, MAX_LINE_TABLE);
    code->line_table = xcalloc(1, size + 1);
    code->line_table_size = remote_read_some(
        codes->memory, code->line_table_address + PYTHON_BYTES_DATA, code->line_table, size);
}

uint32_t python_code_line(struct python_codes *codes, struct python_code *code,
                          uint64_t instruction)
{
    if (instruction - code->bytecode >= code->bytecode_size)
        return 0;
    if (!code->line_table)
        read_line_table(codes, code);
    return python_line_at(codes->layout->minor, code->line_table, code->line_table_size,
                          code->first_line, instruction - code->bytecode);
}

bool python_code_mentions(struct python_codes *codes, const struct python_code *caller,
                          const struct python_code *callee)
{
    /* A comprehension, lambda or inner function has its parent's name before its own. */
    const size_t length = strlen(caller->name);
    if (text_starts_with(callee->name, caller->name) &&
        text_starts_with(callee->name + length, ".<locals>.<"))
        return true;
    const char *dot = strrchr(callee->name, '.');
    uint8_t tuple[PYTHON_TUPLE_ITEMS + MAX_NAMES * sizeof(uint64_t)] = {0};
    remote_read_some(codes->memory, caller->names_address, tuple, sizeof(tuple));
    const uint64_t count = MIN(python_word(tuple, PYTHON_OBJECT_SIZE), MAX_NAMES);
    bool found = false;
    for (uint32_t i = 0; !found && i < count; i++) {
        char *name = read_text(codes, python_word(tuple, PYTHON_TUPLE_ITEMS + i * 8));
        found = name && strcmp(name, dot ? dot + 1 : callee->name) == 0;
        free(name);
    }
    return found;
}
