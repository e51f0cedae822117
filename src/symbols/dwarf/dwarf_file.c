#include "symbols/dwarf/dwarf_file.h"

#include <dwarf.h>
#include <pthread.h>

#include "base/map.h"
#include "symbols/address_search.h"
#include "symbols/files/debug_file.h"

enum {
    DWARF_SIZE_LIMIT = 1 << 30,
    MAX_RANGES = 4 << 20,
    MAX_DIE_DEPTH = 64,
    MAX_OVERLAP = 8,
    NAME_SIZE = 24,
};

static const struct {
    char name[NAME_SIZE];
    enum dwarf_use first_use;
} needed[] = {
    {".debug_info", DWARF_FOR_INLINES},        {".debug_abbrev", DWARF_FOR_INLINES},
    {".debug_str", DWARF_FOR_INLINES},         {".debug_line_str", DWARF_FOR_INLINES},
    {".debug_str_offsets", DWARF_FOR_INLINES}, {".debug_addr", DWARF_FOR_INLINES},
    {".debug_ranges", DWARF_FOR_INLINES},      {".debug_rnglists", DWARF_FOR_INLINES},
    {".debug_line", DWARF_FOR_LINES},
};

/* The start of the ELF file that is made for libdw; the sections' contents follow. */
struct copy_headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[2 + COUNT_OF(needed)]; /* the null section and the names come first */
    char names[1 + COUNT_OF(needed)][NAME_SIZE];
};

struct dwarf_copy {
    char *bytes;
    Elf *elf;
    Dwarf *dwarf;
};

struct die_range {
    uint64_t start;
    uint64_t end;
    Dwarf_Off die;
};

typedef VEC(struct die_range) range_list;

struct dwarf_file {
    struct dwarf_copy main;
    struct dwarf_copy shared;
    range_list units;
    struct map functions; /* a unit's offset, to its range_list */
};

static const Elf64_Shdr *needed_section(const struct elf_image *image, size_t i, enum dwarf_use use)
{
    return needed[i].first_use <= use ? elf_section_named(image, needed[i].name) : NULL;
}

uint64_t dwarf_file_size(const struct elf_image *image, enum dwarf_use use)
{
    uint64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        const uint64_t size = elf_section_size(image, needed_section(image, i, use));
        total += size < DWARF_SIZE_LIMIT ? size : DWARF_SIZE_LIMIT;
    }
    return total;
}

static void start_headers(struct copy_headers *headers, const struct elf_image *image)
{
    *headers =
        (struct copy_headers){.file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                                                   ELFDATA2LSB, EV_CURRENT},
                                       .e_type = ET_DYN,
                                       .e_machine = image->machine,
                                       .e_version = EV_CURRENT,
                                       .e_shoff = offsetof(struct copy_headers, sections),
                                       .e_ehsize = sizeof(Elf64_Ehdr),
                                       .e_shentsize = sizeof(Elf64_Shdr),
                                       .e_shnum = 2,
                                       .e_shstrndx = 1},
                              .sections[1] = {.sh_type = SHT_STRTAB,
                                              .sh_offset = offsetof(struct copy_headers, names),
                                              .sh_size = sizeof(headers->names)}};
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static struct dwarf_copy copy_open(const struct elf_image *image, enum dwarf_use use)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    const uint64_t total = sizeof(struct copy_headers) + dwarf_file_size(image, use);
    struct copy_headers *headers = total < DWARF_SIZE_LIMIT ? malloc(total) : NULL;
    if (!headers)
        return (struct dwarf_copy){0};
    struct dwarf_copy copy = {.bytes = (char *)headers};
    start_headers(headers, image);
    uint64_t used = sizeof(*headers);
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        const Elf64_Shdr *section = needed_section(image, i, use);
        const uint64_t size = elf_section_size(image, section);
        if (!size || size > total - used ||
            !elf_section_read(image, section, size, copy.bytes + used))
            continue;
        memcpy(headers->names[i + 1], needed[i].name, NAME_SIZE);
        headers->sections[headers->file.e_shnum++] =
            (Elf64_Shdr){.sh_name = (uint32_t)(i + 1) * NAME_SIZE,
                         .sh_type = SHT_PROGBITS,
                         .sh_offset = used,
                         .sh_size = size,
                         .sh_addralign = 1};
        used += size;
    }
    copy.elf = elf_memory(copy.bytes, used);
    copy.dwarf = copy.elf ? dwarf_begin_elf(copy.elf, DWARF_C_READ, NULL) : NULL;
    return copy;
}

static void copy_close(struct dwarf_copy *copy)
{
    dwarf_end(copy->dwarf);
    elf_end(copy->elf);
    free(copy->bytes);
}

static void add_ranges(range_list *ranges, Dwarf_Die *die)
{
    Dwarf_Addr base = 0;
    struct die_range range = {.die = dwarf_dieoffset(die)};
    for (ptrdiff_t at = 0; ranges->count < MAX_RANGES &&
                           (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
        if (range.start > 1 && range.start < range.end) /* discarded code is left at 0 or 1 */
            vec_push(ranges, range);
}

static bool find_range(const struct dwarf_file *file, const range_list *ranges, uint64_t address,
                       Dwarf_Die *die)
{
    size_t at = vec_count_up_to(ranges, address);
    for (int step = 0; at > 0 && step < MAX_OVERLAP; step++)
        if (address < ranges->items[--at].end)
            return dwarf_offdie(file->main.dwarf, ranges->items[at].die, die) != NULL;
    return false;
}

struct dwarf_file *dwarf_file_open(const struct elf_image *image, const char *path,
                                   const struct target_fs *fs, enum dwarf_use use)
{
    struct dwarf_file *file = xcalloc(1, sizeof(*file));
    file->main = copy_open(image, use);
    if (!file->main.dwarf) {
        dwarf_file_close(file);
        return NULL;
    }
    struct elf_image *shared = debug_file_find_shared(image, path, fs);
    if (shared)
        file->shared = copy_open(shared, use);
    elf_image_close(shared);
    if (file->shared.dwarf)
        dwarf_setalt(file->main.dwarf, file->shared.dwarf);
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    while (dwarf_get_units(file->main.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
        if (die.addr)
            add_ranges(&file->units, &die);
    vec_sort(&file->units, address_compare);
    return file;
}

void dwarf_file_close(struct dwarf_file *file)
{
    if (!file)
        return;
    map_each (slot, &file->functions) {
        vec_free((range_list *)slot->pointer);
        free(slot->pointer);
    }
    map_free(&file->functions);
    vec_free(&file->units);
    copy_close(&file->main);
    copy_close(&file->shared);
    free(file);
}

bool dwarf_file_unit_at(const struct dwarf_file *file, uint64_t address, Dwarf_Die *unit)
{
    return find_range(file, &file->units, address, unit);
}

/* Functions may be defined within namespaces, types and other functions. */
static void collect_functions(range_list *ranges, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth == MAX_DIE_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            add_ranges(ranges, &die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_lexical_block)
            collect_functions(ranges, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

bool dwarf_file_function_at(struct dwarf_file *file, uint64_t address, Dwarf_Die *function)
{
    Dwarf_Die unit;
    if (!dwarf_file_unit_at(file, address, &unit))
        return false;
    range_list *ranges = map_get_pointer(&file->functions, dwarf_dieoffset(&unit));
    if (!ranges) {
        ranges = xcalloc(1, sizeof(*ranges));
        collect_functions(ranges, &unit, 0);
        vec_sort(ranges, address_compare);
        map_put_pointer(&file->functions, dwarf_dieoffset(&unit), ranges);
    }
    return find_range(file, ranges, address, function);
}

/* Moves to the child that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) == 1) {
            *scope = child;
            return true;
        }
    }
    return false;
}

bool dwarf_file_enter_inlined(Dwarf_Die *scope, uint64_t address)
{
    while (enter_scope(scope, address))
        if (dwarf_tag(scope) == DW_TAG_inlined_subroutine)
            return true;
    return false;
}
