#include "symbols/dwarf/dwarf_file.h"

#include <dwarf.h>

#include "base/text/text.h"
#include "symbols/address_search.h"
#include "symbols/dwarf/split_dwarf.h"
#include "symbols/files/debug_file.h"

enum {
    MAX_RANGES = 4 << 20,
    MAX_DIE_DEPTH = 64,
    MAX_OVERLAP = 8,
};

struct die_range {
    uint64_t start;
    uint64_t end;
    Dwarf_Off die;
};

typedef VEC(struct die_range) range_list;

struct unit_functions {
    Dwarf *dwarf; /* that holds their entries */
    range_list ranges;
};

struct dwarf_file {
    struct dwarf_copy main;
    struct dwarf_copy shared;
    struct split_dwarf *split;
    range_list units;
    struct map functions; /* a unit's offset, to its unit_functions */
};

struct range_walk {
    Dwarf_Die *die;
    ptrdiff_t at;
    Dwarf_Addr base;
    struct die_range range;
};

/* libdw is not told of a split unit's skeleton, so it counts that unit's lists from 0. */
static bool next_range(const struct dwarf_file *file, struct range_walk *walk)
{
    walk->at = dwarf_ranges(walk->die, walk->at, &walk->base, &walk->range.start, &walk->range.end);
    if (walk->at <= 0)
        return false;
    const struct split_unit *split = split_dwarf_owner(file->split, walk->die->cu);
    if (split && !walk->base && dwarf_hasattr(walk->die, DW_AT_ranges)) {
        walk->range.start += split->base;
        walk->range.end += split->base;
    }
    return true;
}

static void add_ranges(const struct dwarf_file *file, range_list *ranges, Dwarf_Die *die)
{
    struct range_walk walk = {.die = die, .range.die = dwarf_dieoffset(die)};
    /* Discarded code is left at 0 or 1. */
    while (ranges->count < MAX_RANGES && next_range(file, &walk))
        if (walk.range.start > 1 && walk.range.start < walk.range.end)
            vec_push(ranges, walk.range);
}

static bool holds_address(const struct dwarf_file *file, Dwarf_Die *die, uint64_t address)
{
    for (struct range_walk walk = {.die = die}; next_range(file, &walk);)
        if (walk.range.start <= address && address < walk.range.end)
            return true;
    return false;
}

static bool find_range(Dwarf *dwarf, const range_list *ranges, uint64_t address, Dwarf_Die *die)
{
    size_t at = vec_count_up_to(ranges, address);
    for (int step = 0; at > 0 && step < MAX_OVERLAP; step++)
        if (address < ranges->items[--at].end)
            return dwarf_offdie(dwarf, ranges->items[at].die, die) != NULL;
    return false;
}

struct dwarf_file *dwarf_file_open(const struct dwarf_origin *origin, enum dwarf_use use)
{
    struct dwarf_file *file = xcalloc(1, sizeof(*file));
    if (origin->image)
        dwarf_copy_open(&file->main, origin->image, use);
    if (!file->main.dwarf) {
        dwarf_file_close(file);
        return NULL;
    }
    struct elf_image *shared =
        origin->shared ? elf_image_reopen(origin->shared)
                       : debug_file_find_shared(origin->image, origin->path, origin->fs);
    if (shared)
        dwarf_copy_open(&file->shared, shared, use);
    elf_image_close(shared);
    if (file->shared.dwarf)
        dwarf_setalt(file->main.dwarf, file->shared.dwarf);
    file->split = split_dwarf_create(&file->main, origin->path, origin->fs);
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    while (dwarf_get_units(file->main.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
        if (die.addr)
            add_ranges(file, &file->units, &die);
    vec_sort(&file->units, address_compare);
    return file;
}

void dwarf_file_close(struct dwarf_file *file)
{
    if (!file)
        return;
    map_each (slot, &file->functions) {
        vec_free(&((struct unit_functions *)slot->pointer)->ranges);
        free(slot->pointer);
    }
    map_free(&file->functions);
    vec_free(&file->units);
    split_dwarf_free(file->split);
    dwarf_copy_close(&file->main);
    dwarf_copy_close(&file->shared);
    free(file);
}

bool dwarf_file_unit_at(const struct dwarf_file *file, uint64_t address, Dwarf_Die *unit)
{
    return find_range(file->main.dwarf, &file->units, address, unit);
}

/* Functions may be defined within namespaces, types and other functions. */
static void collect_functions(const struct dwarf_file *file, range_list *ranges, Dwarf_Die *parent,
                              int depth)
{
    Dwarf_Die die;
    if (depth == MAX_DIE_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram)
            add_ranges(file, ranges, &die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_lexical_block)
            collect_functions(file, ranges, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

bool dwarf_file_function_at(struct dwarf_file *file, uint64_t address, Dwarf_Die *function)
{
    Dwarf_Die unit;
    if (!dwarf_file_unit_at(file, address, &unit))
        return false;
    struct unit_functions *functions = map_get_pointer(&file->functions, dwarf_dieoffset(&unit));
    if (!functions) {
        struct split_unit *split = split_dwarf_open(file->split, &unit);
        functions = xcalloc(1, sizeof(*functions));
        functions->dwarf = split ? split->copy.dwarf : file->main.dwarf;
        collect_functions(file, &functions->ranges, split ? &split->die : &unit, 0);
        vec_sort(&functions->ranges, address_compare);
        map_put_pointer(&file->functions, dwarf_dieoffset(&unit), functions);
    }
    return find_range(functions->dwarf, &functions->ranges, address, function);
}

/* Moves to the child that holds the address. */
static bool enter_scope(const struct dwarf_file *file, Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            holds_address(file, &child, address)) {
            *scope = child;
            return true;
        }
    }
    return false;
}

bool dwarf_file_enter_inlined(const struct dwarf_file *file, Dwarf_Die *scope, uint64_t address)
{
    while (enter_scope(file, scope, address))
        if (dwarf_tag(scope) == DW_TAG_inlined_subroutine)
            return true;
    return false;
}

char *dwarf_path_in_unit(Dwarf_Die *unit, const char *name)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    /* A folder that a prefix map made relative may be part of the name already. */
    const bool complete = *name == '/' || !folder || !*folder ||
                          (text_starts_with(name, folder) && name[strlen(folder)] == '/');
    return complete ? xstrdup(name) : xasprintf("%s/%s", folder, name);
}

char *dwarf_file_path(struct dwarf_file *file, Dwarf_Attribute *attribute)
{
    Dwarf_Word number = 0;
    Dwarf_Half version = 0;
    Dwarf_Die unit;
    if (dwarf_formudata(attribute, &number) != 0 ||
        !dwarf_cu_die(attribute->cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (!number && version < 5))
        return NULL;
    const struct split_unit *split = split_dwarf_owner(file->split, attribute->cu);
    if (split)
        unit = split->skeleton;
    const bool is_shared = dwarf_cu_getdwarf(unit.cu) == file->shared.dwarf;
    Dwarf_Files *files = dwarf_copy_files(is_shared ? &file->shared : &file->main, &unit);
    const char *name = files ? dwarf_filesrc(files, number, NULL, NULL) : NULL;
    return name ? dwarf_path_in_unit(&unit, name) : NULL;
}
