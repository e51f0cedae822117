/* DWARF sections in private memory, opened with libdw. libdw thus holds no descriptor, opens no
 * path, and is safe from truncation. */
#pragma once

#include <elfutils/libdw.h>

#include "base/map.h"
#include "symbols/elf/elf_image.h"

enum {
    DWARF_SIZE_LIMIT = 1 << 30
};

enum dwarf_use {
    DWARF_FOR_FUNCTIONS, /* of each line table, only the names of its files are read */
    DWARF_FOR_LINES,
};

enum dwarf_section {
    SECTION_INFO,
    SECTION_ABBREV,
    SECTION_STR,
    SECTION_LINE_STR,
    SECTION_STR_OFFSETS,
    SECTION_ADDR,
    SECTION_RANGES,
    SECTION_RNGLISTS,
    SECTION_LINE,
    SECTION_COUNT,
};

struct section_bytes {
    char *bytes;
    uint64_t size;
    bool borrowed;
};

/* A zeroed one is closed. */
struct dwarf_copy {
    Dwarf *dwarf; /* NULL if it is absent, damaged or too large */
    struct section_bytes sections[SECTION_COUNT];
    Elf *elf;
    struct copy_headers *headers;
    struct elf_image *unread_lines; /* where line tables are still to be read from, or NULL */
    bool files_only;
    struct map tables_read;
};

const char *dwarf_section_name(enum dwarf_section section);
/* The memory that opening it would take. */
uint64_t dwarf_copy_size(const struct elf_image *image, enum dwarf_use use);
void dwarf_copy_open(struct dwarf_copy *copy, const struct elf_image *image, enum dwarf_use use);
/* Opens the sections that the caller has put in place. */
void dwarf_copy_begin(struct dwarf_copy *copy);
void dwarf_copy_close(struct dwarf_copy *copy);

/* The files of one of its units, or NULL. */
Dwarf_Files *dwarf_copy_files(struct dwarf_copy *copy, Dwarf_Die *unit);
