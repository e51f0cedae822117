#include "symbols/unwind/cfi.h"

#include <dwarf.h>

#include "symbols/address_search.h"

enum {
    WINDOW_SIZE = 1 << 10,
    ENTRY_LIMIT = 1 << 20,
    MAX_FUNCTIONS = 4 << 20,
    MAX_AUGMENTATION = 16,
    FORMAT_MASK = 0x0f, /* of a pointer's encoding */
    BASE_MASK = 0x70,
};

struct indexed_function {
    uint64_t start;
    uint32_t size;
    uint32_t entry; /* its offset in the section */
};

/* Bytes of the section, and where they came from. */
struct window {
    uint8_t *bytes;
    uint64_t offset;
    size_t size;
};

struct cfi {
    struct extent section;
    uint64_t address;
    bool is_eh;
    size_t word_size;
    VEC(struct indexed_function) functions;
    struct window last_function;
    struct window last_common;
};

/* A CIE, which holds what is common to many functions, or an FDE, which describes one. */
struct entry {
    struct cursor body;
    bool is_common;
    uint64_t common; /* an FDE's CIE, as an offset in the section */
    uint64_t next;
};

struct common {
    struct cfi_program program;
    uint8_t encoding;
    bool has_augmentation;
};

static bool parse_entry(const struct cfi *cfi, struct window window, uint64_t offset,
                        struct entry *entry)
{
    struct cursor cursor = cursor_over(window.bytes, window.size);
    cursor_take(&cursor, offset - window.offset);
    uint64_t length = cursor_unsigned(&cursor, 4);
    const bool is_wide = length == UINT32_MAX;
    if (is_wide)
        length = cursor_unsigned(&cursor, 8);
    const uint64_t body = window.offset + (uint64_t)(cursor.at - window.bytes);
    entry->body = cursor_take(&cursor, length);
    entry->next = body + length;
    const uint64_t id = cursor_unsigned(&entry->body, is_wide && !cfi->is_eh ? 8 : 4);
    entry->is_common = cfi->is_eh ? id == 0 : id == (is_wide ? UINT64_MAX : UINT32_MAX);
    entry->common = cfi->is_eh ? body - id : id;
    return !entry->body.failed;
}

static uint64_t take_encoded(struct cursor *cursor, uint8_t encoding, size_t word_size)
{
    const bool is_signed = encoding & DW_EH_PE_signed;
    size_t size = word_size;
    switch (encoding & FORMAT_MASK & ~DW_EH_PE_signed) {
    case DW_EH_PE_absptr:
        break;
    case DW_EH_PE_uleb128:
        return cursor_leb(cursor, is_signed);
    case DW_EH_PE_udata2:
        size = 2;
        break;
    case DW_EH_PE_udata4:
        size = 4;
        break;
    case DW_EH_PE_udata8:
        size = 8;
        break;
    default:
        cursor->failed = true;
    }
    return is_signed ? cursor_signed(cursor, size) : cursor_unsigned(cursor, size);
}

static void parse_augmentation(const struct cfi *cfi, const char *letters, struct cursor data,
                               struct common *common)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            common->encoding = (uint8_t)cursor_unsigned(&data, 1);
        else if (*letters == 'L')
            cursor_take(&data, 1);
        else if (*letters == 'P')
            take_encoded(&data, (uint8_t)cursor_unsigned(&data, 1), cfi->word_size);
        else if (*letters == 'S')
            common->program.is_signal_frame = true;
    }
}

static bool parse_common(const struct cfi *cfi, struct window window, uint64_t offset,
                         struct common *common)
{
    struct entry entry;
    if (!parse_entry(cfi, window, offset, &entry) || !entry.is_common)
        return false;
    struct cursor *body = &entry.body;
    const uint64_t version = cursor_unsigned(body, 1);
    const char *letters = (const char *)body->at;
    for (int length = 0; cursor_unsigned(body, 1); length++)
        body->failed |= length > MAX_AUGMENTATION;
    if (body->failed || (*letters && *letters != 'z'))
        return false;
    if (version >= 4)
        cursor_take(body, 2); /* the sizes of addresses and segment selectors */
    *common = (struct common){.encoding = DW_EH_PE_absptr, .has_augmentation = *letters == 'z'};
    common->program.code_factor = cursor_uleb(body);
    common->program.data_factor = cursor_sleb(body);
    common->program.return_register = version == 1 ? cursor_unsigned(body, 1) : cursor_uleb(body);
    if (common->has_augmentation)
        parse_augmentation(cfi, letters + 1, cursor_take(body, cursor_uleb(body)), common);
    common->program.initial = *body;
    return !body->failed;
}

/* Leaves the entry's body at its instructions. */
static bool parse_function(const struct cfi *cfi, struct window window, const struct common *common,
                           struct entry *entry, struct indexed_function *function)
{
    struct cursor *body = &entry->body;
    const uint64_t here = cfi->address + window.offset + (uint64_t)(body->at - window.bytes);
    const unsigned base = common->encoding & BASE_MASK;
    function->start =
        take_encoded(body, common->encoding, cfi->word_size) + (base == DW_EH_PE_pcrel ? here : 0);
    const uint64_t size = take_encoded(body, common->encoding, cfi->word_size);
    function->size = (uint32_t)size;
    if (common->has_augmentation)
        cursor_take(body, cursor_uleb(body));
    /* The linker leaves discarded functions at address 0. */
    return !body->failed && (base == DW_EH_PE_absptr || base == DW_EH_PE_pcrel) && size &&
           size <= UINT32_MAX && function->start && function->start + size > function->start;
}

static void build_index(struct cfi *cfi)
{
    uint8_t *bytes = extent_load(cfi->section, ELF_SECTION_LIMIT);
    const struct window window = {bytes, 0, cfi->section.size};
    struct entry entry;
    struct common common;
    uint64_t parsed = UINT64_MAX;
    bool usable = false;
    for (uint64_t at = 0;
         bytes && cfi->functions.count < MAX_FUNCTIONS && parse_entry(cfi, window, at, &entry);
         at = entry.next) {
        if (entry.is_common)
            continue;
        if (entry.common != parsed)
            usable = parse_common(cfi, window, entry.common, &common);
        parsed = entry.common;
        struct indexed_function function = {.entry = (uint32_t)at};
        if (usable && parse_function(cfi, window, &common, &entry, &function))
            vec_push(&cfi->functions, function);
    }
    free(bytes);
    vec_sort(&cfi->functions, search_compare_starts);
}

/* Takes over `section`. */
static struct cfi *cfi_open(const struct elf_image *image, struct extent section, uint64_t address,
                            bool is_eh)
{
    struct cfi *cfi = xcalloc(1, sizeof(*cfi));
    *cfi = (struct cfi){.section = section,
                        .address = address,
                        .is_eh = is_eh,
                        .word_size = image && image->is_64 ? 8 : 4};
    build_index(cfi);
    return cfi;
}

/* Without section headers, the loader's own table points to it. */
static uint64_t find_eh_frame_address(const struct elf_image *image)
{
    struct {
        uint8_t version, encoding, other_encodings[2];
        int32_t distance;
    } header;
    const Elf64_Phdr *segment = elf_segment_of_type(image, PT_GNU_EH_FRAME);
    if (!segment || !extent_read(image->file, segment->p_offset, &header, sizeof(header)) ||
        header.encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return 0;
    return segment->p_vaddr + sizeof(uint32_t) + (uint64_t)header.distance;
}

struct cfi *cfi_open_eh_frame(const struct elf_image *image)
{
    const Elf64_Shdr *section = image ? elf_section_named(image, ".eh_frame") : NULL;
    if (section)
        return cfi_open(image, elf_section_contents(image, section), section->sh_addr, true);
    const uint64_t address = image ? find_eh_frame_address(image) : 0;
    const struct extent rest = address ? elf_extent_at(image, address) : (struct extent){0};
    return cfi_open(image, extent_retain(rest), address, true);
}

struct cfi *cfi_open_debug_frame(const struct elf_image *image)
{
    const Elf64_Shdr *section = image ? elf_section_named(image, ".debug_frame") : NULL;
    return cfi_open(image, section ? elf_section_contents(image, section) : (struct extent){0}, 0,
                    false);
}

void cfi_free(struct cfi *cfi)
{
    if (!cfi)
        return;
    extent_release(&cfi->section);
    vec_free(&cfi->functions);
    free(cfi->last_function.bytes);
    free(cfi->last_common.bytes);
    free(cfi);
}

bool cfi_bounds(const struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end)
{
    const size_t after = vec_count_up_to(&cfi->functions, address);
    uint64_t low = 0;
    uint64_t high = after < cfi->functions.count ? cfi->functions.items[after].start : UINT64_MAX;
    bool inside = false;
    if (after) {
        const struct indexed_function *function = &cfi->functions.items[after - 1];
        inside = address - function->start < function->size;
        low = inside ? function->start : function->start + function->size;
        high = inside ? function->start + function->size : high;
    }
    *start = low > *start ? low : *start;
    *end = high < *end ? high : *end;
    return inside;
}

/* Reading costs microseconds, and neighbouring addresses need the same entries, so the window
 * moves only if it does not hold this one. */
static bool load_entry(const struct cfi *cfi, struct window *window, uint64_t offset,
                       struct entry *entry)
{
    if (window->bytes && parse_entry(cfi, *window, offset, entry))
        return true;
    const struct extent rest = extent_from(cfi->section, offset);
    for (size_t wanted = WINDOW_SIZE; wanted <= ENTRY_LIMIT; wanted *= 32) {
        const size_t size = wanted < rest.size ? wanted : rest.size;
        free(window->bytes);
        *window = (struct window){extent_load(extent_part(rest, 0, size), size), offset, size};
        if (window->bytes && parse_entry(cfi, *window, offset, entry))
            return true;
    }
    return false;
}

struct cfi_rule *cfi_rule_at(struct cfi *cfi, uint64_t address)
{
    const size_t after = vec_count_up_to(&cfi->functions, address);
    if (!after)
        return NULL;
    struct indexed_function function = cfi->functions.items[after - 1];
    struct entry entry;
    struct entry shared;
    struct common common;
    if (address - function.start >= function.size ||
        !load_entry(cfi, &cfi->last_function, function.entry, &entry) ||
        !load_entry(cfi, &cfi->last_common, entry.common, &shared) ||
        !parse_common(cfi, cfi->last_common, entry.common, &common) ||
        !parse_function(cfi, cfi->last_function, &common, &entry, &function))
        return NULL;
    common.program.instructions = entry.body;
    return cfi_rule_compute(&common.program, address - function.start);
}
