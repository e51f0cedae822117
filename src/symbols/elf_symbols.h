/* Fills symbol tables from the places where an ELF file keeps names. */
#pragma once

#include "symbols/elf_image.h"
#include "symbols/symbol_table.h"

enum symbol_kind {
    SYMBOLS_CODE,
    SYMBOLS_DATA,
};

/* From .symtab. False if there is none. */
bool elf_symbols_add_full(struct symbol_table *table, const struct elf_image *image,
                          enum symbol_kind kind);
/* The exports, found through the dynamic segment if the section headers are gone. */
void elf_symbols_add_dynamic(struct symbol_table *table, const struct elf_image *image,
                             enum symbol_kind kind);
/* The name of a dynamic symbol, for the caller to free, or NULL. */
char *elf_symbols_dynamic_name(const struct elf_image *image, uint64_t index);
