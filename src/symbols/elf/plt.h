/* Names the stubs through which calls reach other libraries: "memcpy@plt". Linkers lay them out in
 * many ways, so each stub is decoded to find its GOT slot, and named by that slot's relocation. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/elf/symbol_index.h"

bool plt_holds(const struct elf_image *image, uint64_t address);
/* Fills and sorts `table`. `functions` names the ifuncs, whose relocations have only an address. */
void plt_read(struct symbol_index *table, const struct elf_image *image,
              const struct symbol_index *functions);
