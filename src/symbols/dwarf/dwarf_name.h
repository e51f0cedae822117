/* What DWARF calls a function. */
#pragma once

#include <elfutils/libdw.h>

/* For the caller to free, or NULL. It is the mangled name if there is one. gcc gives none to
 * lambdas and to whatever involves a local type; those get the names of the scopes around them. */
char *dwarf_name_of(Dwarf_Die *function);
/* The entry with a function's file and line: its own or, as for GCC's lambdas, its type's. */
Dwarf_Die dwarf_placed_entry(Dwarf_Die *function);
