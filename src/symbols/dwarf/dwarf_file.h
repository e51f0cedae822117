/* An image's DWARF, opened with libdw. libdw is given a private copy of only the sections that are
 * needed, so it holds no descriptor, opens no path, and is safe from truncation. One thread at a
 * time uses it. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf/elf_image.h"
#include "symbols/files/target_fs.h"

enum dwarf_use {
    DWARF_FOR_INLINES,
    DWARF_FOR_LINES,
};

struct dwarf_file;

/* The memory that opening it would take. */
uint64_t dwarf_file_size(const struct elf_image *image, enum dwarf_use use);
/* NULL if it is absent, damaged or too large. `path` and `fs` are for finding dwz's file. */
struct dwarf_file *dwarf_file_open(const struct elf_image *image, const char *path,
                                   const struct target_fs *fs, enum dwarf_use use);
void dwarf_file_close(struct dwarf_file *file);

/* The compilation unit with the code at an address. .debug_aranges, which clang omits, is not
 * needed. */
bool dwarf_file_unit_at(const struct dwarf_file *file, uint64_t address, Dwarf_Die *unit);
/* The out-of-line function with the code at an address. */
bool dwarf_file_function_at(struct dwarf_file *file, uint64_t address, Dwarf_Die *function);
/* Moves from a function to the next one inlined into it at an address, if there is one. */
bool dwarf_file_enter_inlined(Dwarf_Die *scope, uint64_t address);
