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

struct fde {
    uint64_t start;
    uint32_t size;
    uint32_t entry; /* its offset in the section */
};

/* Bytes of the section, and where they came from. */
struct section_window {
    uint8_t *bytes;
    uint64_t offset;
    size_t size;
};

struct cfi {
    struct file_range section;
    uint64_t address;
    bool is_eh;
    size_t word_size;
    VEC(struct fde) functions;
    struct section_window last_fde;
    struct section_window last_cie;
};

/* Either a CIE, which holds what many functions share, or an FDE, which describes one function. */
struct cfi_entry {
    struct dwarf_cursor body;
    bool is_cie;
    uint64_t cie; /* an FDE's CIE, as an offset in the section */
    uint64_t next;
};

struct cie {
    struct cfi_program program;
    uint8_t encoding;
    bool has_augmentation;
};

static bool parse_entry(const struct cfi *cfi, struct section_window window, uint64_t offset,
                        struct cfi_entry *entry)
{
    struct dwarf_cursor cursor = cursor_over(window.bytes, window.size);
    cursor_take(&cursor, offset - window.offset);
    uint64_t length = cursor_unsigned(&cursor, 4);
    const bool is_wide = length == UINT32_MAX;
    if (is_wide)
        length = cursor_unsigned(&cursor, 8);
    const uint64_t body = window.offset + (uint64_t)(cursor.at - window.bytes);
    entry->body = cursor_take(&cursor, length);
    entry->next = body + length;
    const uint64_t id = cursor_unsigned(&entry->body, is_wide && !cfi->is_eh ? 8 : 4);
    entry->is_cie = cfi->is_eh ? id == 0 : id == (is_wide ? UINT64_MAX : UINT32_MAX);
    entry->cie = cfi->is_eh ? body - id : id;
    return !entry->body.failed;
}

static uint64_t take_encoded(struct dwarf_cursor *cursor, uint8_t encoding, size_t word_size)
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

static void parse_augmentation(const struct cfi *cfi, const char *letters, struct dwarf_cursor data,
                               struct cie *cie)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            cie->encoding = (uint8_t)cursor_unsigned(&data, 1);
        else if (*letters == 'L')
            cursor_take(&data, 1);
        else if (*letters == 'P')
            take_encoded(&data, (uint8_t)cursor_unsigned(&data, 1), cfi->word_size);
        else if (*letters == 'S')
            cie->program.is_signal_frame = true;
    }
}

static bool parse_cie(const struct cfi *cfi, struct section_window window, uint64_t offset,
                      struct cie *cie)
{
    struct cfi_entry entry;
    if (!parse_entry(cfi, window, offset, &entry) || !entry.is_cie)
        return false;
    struct dwarf_cursor *body = &entry.body;
    const uint64_t version = cursor_unsigned(body, 1);
    const char *letters = (const char *)body->at;
    for (int length = 0; cursor_unsigned(body, 1); length++)
        body->failed |= length > MAX_AUGMENTATION;
    if (body->failed || (*letters && *letters != 'z'))
        return false;
    if (version >= 4)
        cursor_take(body, 2); /* the sizes of addresses and segment selectors */
    *cie = (struct cie){.encoding = DW_EH_PE_absptr, .has_augmentation = *letters == 'z'};
    cie->program.code_factor = cursor_uleb(body);
    cie->program.data_factor = cursor_sleb(body);
    cie->program.return_register = version == 1 ? cursor_unsigned(body, 1) : cursor_uleb(body);
    if (cie->has_augmentation)
        parse_augmentation(cfi, letters + 1, cursor_take(body, cursor_uleb(body)), cie);
    cie->program.initial = *body;
    return !body->failed;
}

/* Leaves the entry's body at its instructions. */
static bool parse_fde(const struct cfi *cfi, struct section_window window, const struct cie *cie,
                      struct cfi_entry *entry, struct fde *function)
{
    struct dwarf_cursor *body = &entry->body;
    const uint64_t here = cfi->address + window.offset + (uint64_t)(body->at - window.bytes);
    const unsigned base = cie->encoding & BASE_MASK;
    function->start =
        take_encoded(body, cie->encoding, cfi->word_size) + (base == DW_EH_PE_pcrel ? here : 0);
    const uint64_t size = take_encoded(body, cie->encoding, cfi->word_size);
    function->size = (uint32_t)size;
    if (cie->has_augmentation)
        cursor_take(body, cursor_uleb(body));
    /* The linker leaves discarded functions at address 0. */
    return !body->failed && (base == DW_EH_PE_absptr || base == DW_EH_PE_pcrel) && size &&
           size <= UINT32_MAX && function->start && function->start + size > function->start;
}

static void build_index(struct cfi *cfi)
{
    uint8_t *bytes = file_range_load(cfi->section, ELF_SECTION_LIMIT);
    const struct section_window window = {bytes, 0, cfi->section.size};
    struct cfi_entry entry;
    struct cie cie;
    uint64_t parsed = UINT64_MAX;
    bool usable = false;
    for (uint64_t at = 0;
         bytes && cfi->functions.count < MAX_FUNCTIONS && parse_entry(cfi, window, at, &entry);
         at = entry.next) {
        if (entry.is_cie)
            continue;
        if (entry.cie != parsed)
            usable = parse_cie(cfi, window, entry.cie, &cie);
        parsed = entry.cie;
        struct fde function = {.entry = (uint32_t)at};
        if (usable && parse_fde(cfi, window, &cie, &entry, &function))
            vec_push(&cfi->functions, function);
    }
    free(bytes);
    vec_sort(&cfi->functions, address_compare);
}

/* Takes over `section`. */
static struct cfi *cfi_open(const struct elf_image *image, struct file_range section,
                            uint64_t address, bool is_eh)
{
    struct cfi *cfi = xcalloc(1, sizeof(*cfi));
    *cfi = (struct cfi){
        .section = section, .address = address, .is_eh = is_eh, .word_size = image->word_size};
    build_index(cfi);
    return cfi;
}

/* Without section headers, .eh_frame is found through the PT_GNU_EH_FRAME segment. */
static uint64_t find_eh_frame_address(const struct elf_image *image)
{
    struct {
        uint8_t version, encoding, other_encodings[2];
        int32_t distance;
    } header;
    const Elf64_Phdr *segment = elf_segment_of_type(image, PT_GNU_EH_FRAME);
    if (!segment || !file_range_read(image->file, segment->p_offset, &header, sizeof(header)) ||
        header.encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return 0;
    return segment->p_vaddr + sizeof(uint32_t) + (uint64_t)header.distance;
}

struct cfi *cfi_open_eh_frame(const struct elf_image *image)
{
    const Elf64_Shdr *section = elf_section_named(image, ".eh_frame");
    if (section)
        return cfi_open(image, elf_section_contents(image, section), section->sh_addr, true);
    const uint64_t address = find_eh_frame_address(image);
    const struct file_range rest = address ? elf_range_at(image, address) : (struct file_range){0};
    return cfi_open(image, file_range_retain(rest), address, true);
}

struct cfi *cfi_open_debug_frame(const struct elf_image *image)
{
    return cfi_open(image, elf_section_contents(image, elf_section_named(image, ".debug_frame")), 0,
                    false);
}

void cfi_free(struct cfi *cfi)
{
    if (!cfi)
        return;
    file_range_release(&cfi->section);
    vec_free(&cfi->functions);
    free(cfi->last_fde.bytes);
    free(cfi->last_cie.bytes);
    free(cfi);
}

bool cfi_bounds(const struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end)
{
    const size_t after = vec_count_up_to(&cfi->functions, address);
    uint64_t low = 0;
    uint64_t high = after < cfi->functions.count ? cfi->functions.items[after].start : UINT64_MAX;
    bool inside = false;
    if (after) {
        const struct fde *function = &cfi->functions.items[after - 1];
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
static bool load_entry(const struct cfi *cfi, struct section_window *window, uint64_t offset,
                       struct cfi_entry *entry)
{
    if (window->bytes && parse_entry(cfi, *window, offset, entry))
        return true;
    const struct file_range rest = file_range_from(cfi->section, offset);
    for (size_t wanted = WINDOW_SIZE; wanted <= ENTRY_LIMIT; wanted *= 32) {
        const size_t size = wanted < rest.size ? wanted : rest.size;
        free(window->bytes);
        *window = (struct section_window){file_range_load(file_range_part(rest, 0, size), size),
                                          offset, size};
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
    struct fde function = cfi->functions.items[after - 1];
    struct cfi_entry entry;
    struct cfi_entry shared;
    struct cie cie;
    if (address - function.start >= function.size ||
        !load_entry(cfi, &cfi->last_fde, function.entry, &entry) ||
        !load_entry(cfi, &cfi->last_cie, entry.cie, &shared) ||
        !parse_cie(cfi, cfi->last_cie, entry.cie, &cie) ||
        !parse_fde(cfi, cfi->last_fde, &cie, &entry, &function))
        return NULL;
    cie.program.instructions = entry.body;
    return cfi_rule_compute(&cie.program, address - function.start);
}
