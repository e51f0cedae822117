/* Where the functions of ELF modules are defined, from DWARF, Go's table or the symbol table. */
#pragma once

#include "symbols/dwarf/inlines.h"
#include "symbols/process/locator.h"

/* Starts to load a module's DWARF if that has not begun. NULL while it is still loading. */
struct inlines *definitions_load(struct locator *locator, struct module_info *module);
/* Fills in a function's file, line and language, as far as they are to be had cheaply. Large DWARF
 * is used only if call graphs have loaded it anyway. */
void definitions_find(struct locator *locator, struct function_info *function);
