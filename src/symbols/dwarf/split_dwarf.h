/* Split DWARF (-gsplit-dwarf), which leaves only a skeleton of each unit in the program. The rest
 * is in a .dwo file, or in a package of them, PROGRAM.dwp. Each unit is opened as DWARF of its
 * own, since libdw would open the target's paths itself, and before 0.191 reads no packages. */
#pragma once

#include "symbols/dwarf/dwarf_copy.h"
#include "symbols/files/target_fs.h"

struct split_unit {
    struct dwarf_copy copy;
    Dwarf_Die die;
    Dwarf_Die skeleton;
    uint64_t base; /* the address that its lists of ranges count from */
};

struct split_dwarf;

/* `main` is borrowed. `path` is the program's. */
struct split_dwarf *split_dwarf_create(const struct dwarf_copy *main, const char *path,
                                       const struct target_fs *fs);
void split_dwarf_free(struct split_dwarf *split);

/* Opens a skeleton's unit, which lives as long as `split`. NULL if `skeleton` is an ordinary unit,
 * or no file has a unit with its id. */
struct split_unit *split_dwarf_open(struct split_dwarf *split, Dwarf_Die *skeleton);
/* The opened unit that holds an entry or an attribute, or NULL. */
struct split_unit *split_dwarf_owner(const struct split_dwarf *split, Dwarf_CU *unit);
