/* A module's DWARF, wherever its parts are: its units and functions by address, and their files.
 * One thread at a time uses it. */
#pragma once

#include "symbols/dwarf/dwarf_copy.h"
#include "symbols/files/target_fs.h"

struct dwarf_origin {
    const struct elf_image *image;  /* NULL if there is no DWARF */
    const struct elf_image *shared; /* dwz's file if it was downloaded, or NULL */
    const char *path;               /* the module's; with `fs`, it leads to the other files */
    const struct target_fs *fs;
};

struct dwarf_file;

/* NULL if it is absent, damaged or too large. `origin` need not outlive the call. */
struct dwarf_file *dwarf_file_open(const struct dwarf_origin *origin, enum dwarf_use use);
void dwarf_file_close(struct dwarf_file *file);

/* The compilation unit with the code at an address; of split DWARF, its skeleton. .debug_aranges,
 * which clang omits, is not needed. */
bool dwarf_file_unit_at(const struct dwarf_file *file, uint64_t address, Dwarf_Die *unit);
/* The out-of-line function with the code at an address. */
bool dwarf_file_function_at(struct dwarf_file *file, uint64_t address, Dwarf_Die *function);
/* Moves from a function to the next one inlined into it at an address, if there is one. */
bool dwarf_file_enter_inlined(const struct dwarf_file *file, Dwarf_Die *scope, uint64_t address);

/* The path that a DW_AT_decl_file or DW_AT_call_file stands for, for the caller to free, or NULL.
 * `attribute` may be NULL. */
char *dwarf_file_path(struct dwarf_file *file, Dwarf_Attribute *attribute);
/* Completes a name from a unit's line table with the folder that it was compiled in. */
char *dwarf_path_in_unit(Dwarf_Die *unit, const char *name);
