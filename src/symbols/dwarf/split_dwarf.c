#include "symbols/dwarf/split_dwarf.h"

#include <dwarf.h>
#include <stdio.h>

#include "base/text/text.h"
#include "symbols/dwarf/cursor.h"
#include "symbols/files/debug_file.h"

enum {
    MEMORY_LIMIT = 256 << 20, /* of one program's split units */
    MAX_COLUMNS = 16,
};

/* The sections of which each unit has its own part, and their numbers in a package's index.
 * Older versions of elfutils have no DW_SECT_ names for them. */
static const struct {
    enum dwarf_section section;
    uint32_t column;
} parts[] = {
    {SECTION_INFO, 1},
    {SECTION_ABBREV, 3},
    {SECTION_STR_OFFSETS, 6},
    {SECTION_RNGLISTS, 8},
};

/* A .dwo file, or a package, which has an index. */
struct unit_file {
    struct file_range parts[COUNT_OF(parts)];
    struct section_bytes strings;
    struct section_bytes index;
};

struct split_dwarf {
    const struct dwarf_copy *main;
    char *path;
    struct target_fs fs;
    bool package_sought;
    struct unit_file package;
    struct map units; /* by their Dwarf */
    uint64_t size;
};

struct split_dwarf *split_dwarf_create(const struct dwarf_copy *main, const char *path,
                                       const struct target_fs *fs)
{
    struct split_dwarf *split = xcalloc(1, sizeof(*split));
    *split = (struct split_dwarf){.main = main, .path = xstrdup(path), .fs = *fs};
    return split;
}

static void unit_file_close(struct unit_file *file)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        file_range_release(&file->parts[i]);
    free(file->strings.bytes);
    free(file->index.bytes);
}

void split_dwarf_free(struct split_dwarf *split)
{
    if (!split)
        return;
    map_each (slot, &split->units) {
        dwarf_copy_close(&((struct split_unit *)slot->pointer)->copy);
        free(slot->pointer);
    }
    map_free(&split->units);
    unit_file_close(&split->package);
    free(split->path);
    free(split);
}

static struct section_bytes load(struct split_dwarf *split, struct file_range range)
{
    char *bytes = file_range_load(range, MEMORY_LIMIT - split->size);
    const uint64_t size = bytes ? range.size : 0;
    split->size += size;
    return (struct section_bytes){.bytes = bytes, .size = size};
}

static struct file_range contents_of(const struct elf_image *image, const char *stem,
                                     const char *ending)
{
    char name[32];
    snprintf(name, sizeof(name), "%s%s", stem, ending);
    return elf_section_contents(image, elf_section_named(image, name));
}

/* Frees `path`. The result is empty if there is no such file. */
static struct unit_file unit_file_open(struct split_dwarf *split, char *path)
{
    struct unit_file file = {0};
    struct elf_image *image = debug_file_open_split(&split->fs, path);
    free(path);
    if (!image)
        return file;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        file.parts[i] = contents_of(image, dwarf_section_name(parts[i].section), ".dwo");
    struct file_range strings = contents_of(image, dwarf_section_name(SECTION_STR), ".dwo");
    struct file_range index = contents_of(image, ".debug_cu_index", "");
    file.strings = load(split, strings);
    file.index = load(split, index);
    file_range_release(&strings);
    file_range_release(&index);
    elf_image_close(image);
    return file;
}

static uint64_t cell_at(struct dwarf_cursor table, uint64_t position, size_t size)
{
    cursor_take(&table, position * size);
    return cursor_unsigned(&table, size);
}

/* An index is a hash table from ids to rows, then tables of each row's offsets and sizes. */
static bool find_in_package(const struct unit_file *package, uint64_t id,
                            struct file_range out[COUNT_OF(parts)])
{
    struct dwarf_cursor index = cursor_over(package->index.bytes, package->index.size);
    const bool has_rnglists = cursor_unsigned(&index, 4) >= 5;
    const uint64_t columns = cursor_unsigned(&index, 4);
    const uint64_t rows = cursor_unsigned(&index, 4);
    const uint64_t slots = cursor_unsigned(&index, 4);
    if (columns > MAX_COLUMNS)
        return false;
    const struct dwarf_cursor ids = cursor_take(&index, slots * 8);
    const struct dwarf_cursor slot_rows = cursor_take(&index, slots * 4);
    const struct dwarf_cursor kinds = cursor_take(&index, columns * 4);
    const struct dwarf_cursor offsets = cursor_take(&index, rows * columns * 4);
    const struct dwarf_cursor sizes = cursor_take(&index, rows * columns * 4);
    uint64_t row = 0;
    for (uint64_t probe = 0; !index.failed && probe < slots; probe++) {
        const uint64_t slot = (id + probe * (id >> 32 | 1)) & (slots - 1);
        const uint64_t found = cell_at(slot_rows, slot, 4);
        if (!found || cell_at(ids, slot, 8) == id) {
            row = found;
            break;
        }
    }
    for (uint64_t column = 0; row && column < columns; column++) {
        const uint64_t cell = (row - 1) * columns + column;
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            if (parts[i].column == cell_at(kinds, column, 4) &&
                (has_rnglists || parts[i].section != SECTION_RNGLISTS))
                out[i] = file_range_part(package->parts[i], cell_at(offsets, cell, 4),
                                         cell_at(sizes, cell, 4));
    }
    return row != 0;
}

/* A unit's part of one of the program's own sections. */
static struct section_bytes borrow(const struct section_bytes *whole, Dwarf_Die *skeleton,
                                   unsigned name, unsigned gnu_name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word start = 0;
    if (dwarf_attr(skeleton, name, &attribute) || dwarf_attr(skeleton, gnu_name, &attribute))
        dwarf_formudata(&attribute, &start);
    return start < whole->size
               ? (struct section_bytes){whole->bytes + start, whole->size - start, true}
               : (struct section_bytes){0};
}

static struct split_unit *open_unit(struct split_dwarf *split, Dwarf_Die *skeleton, uint64_t id,
                                    const struct file_range ranges[COUNT_OF(parts)],
                                    struct section_bytes strings)
{
    struct split_unit *unit = xcalloc(1, sizeof(*unit));
    struct section_bytes *sections = unit->copy.sections;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        sections[parts[i].section] = load(split, ranges[i]);
    sections[SECTION_STR] = strings;
    sections[SECTION_ADDR] = borrow(&split->main->sections[SECTION_ADDR], skeleton, DW_AT_addr_base,
                                    DW_AT_GNU_addr_base);
    sections[SECTION_RANGES] = borrow(&split->main->sections[SECTION_RANGES], skeleton,
                                      DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base);
    dwarf_copy_begin(&unit->copy);
    unit->skeleton = *skeleton;
    dwarf_lowpc(skeleton, &unit->base);
    Dwarf_CU *found = NULL;
    uint64_t found_id = 0;
    while (unit->copy.dwarf &&
           dwarf_get_units(unit->copy.dwarf, found, &found, NULL, NULL, &unit->die, NULL) == 0) {
        if (unit->die.addr &&
            dwarf_cu_info(found, NULL, NULL, NULL, NULL, &found_id, NULL, NULL) == 0 &&
            found_id == id) {
            map_put_pointer(&split->units, (uintptr_t)unit->copy.dwarf, unit);
            return unit;
        }
    }
    dwarf_copy_close(&unit->copy);
    free(unit);
    return NULL;
}

static struct split_unit *open_from_package(struct split_dwarf *split, Dwarf_Die *skeleton,
                                            uint64_t id)
{
    if (!split->package_sought)
        split->package = unit_file_open(split, xasprintf("%s.dwp", split->path));
    split->package_sought = true;
    struct file_range ranges[COUNT_OF(parts)] = {0};
    struct section_bytes strings = split->package.strings;
    strings.borrowed = true;
    return split->package.index.size && find_in_package(&split->package, id, ranges)
               ? open_unit(split, skeleton, id, ranges, strings)
               : NULL;
}

/* Frees `path`. */
static struct split_unit *open_from_dwo(struct split_dwarf *split, Dwarf_Die *skeleton, uint64_t id,
                                        char *path)
{
    struct unit_file file = unit_file_open(split, path);
    struct split_unit *unit = open_unit(split, skeleton, id, file.parts, file.strings);
    file.strings.bytes = NULL;
    unit_file_close(&file);
    return unit;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

struct split_unit *split_dwarf_open(struct split_dwarf *split, Dwarf_Die *skeleton)
{
    const char *name = text_of(skeleton, DW_AT_dwo_name);
    name = name ? name : text_of(skeleton, DW_AT_GNU_dwo_name);
    uint64_t id = 0;
    if (!name || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
        return NULL;
    const char *built_in = *name == '/' ? "" : text_of(skeleton, DW_AT_comp_dir);
    const int beside = (int)(text_base_name(split->path) - split->path);
    struct split_unit *unit = open_from_package(split, skeleton, id);
    if (!unit && built_in)
        unit = open_from_dwo(split, skeleton, id, xasprintf("%s/%s", built_in, name));
    if (!unit)
        unit = open_from_dwo(split, skeleton, id, xasprintf("%.*s%s", beside, split->path, name));
    if (!unit && strchr(name, '/'))
        unit = open_from_dwo(split, skeleton, id,
                             xasprintf("%.*s%s", beside, split->path, text_base_name(name)));
    return unit;
}

struct split_unit *split_dwarf_owner(const struct split_dwarf *split, Dwarf_CU *unit)
{
    return map_get_pointer(&split->units, (uintptr_t)dwarf_cu_getdwarf(unit));
}
