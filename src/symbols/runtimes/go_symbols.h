/* A stripped Go program still names its functions, in the table that its runtime uses. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/elf/symbol_index.h"

/* Reads the layout of Go 1.18 and later. */
void go_symbols_add(struct symbol_index *table, const struct elf_image *image);
