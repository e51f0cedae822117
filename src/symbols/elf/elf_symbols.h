/* Fills symbol tables from the places where an ELF file keeps names. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/elf/symbol_index.h"

enum symbol_kind {
    SYMBOLS_CODE,
    SYMBOLS_DATA,
};

/* From .symtab. False if there is none. */
bool elf_symbols_add_full(struct symbol_index *table, const struct elf_image *image,
                          enum symbol_kind kind);
/* The exports, found through the dynamic segment if the section headers are gone. */
void elf_symbols_add_dynamic(struct symbol_index *table, const struct elf_image *image,
                             enum symbol_kind kind);

/* A table as it is in the file, borrowed. */
struct stored_symbols {
    struct file_range entries;
    struct file_range names;
};

size_t elf_symbol_size(const struct elf_image *image);
struct stored_symbols elf_symbols_find_dynamic(const struct elf_image *image);
/* For the caller to free, or NULL. */
char *elf_symbols_name(const struct elf_image *image, struct stored_symbols stored, uint64_t index);
