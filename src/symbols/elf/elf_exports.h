/* The symbols that an ELF file exports, by name. Addresses are the file's own. */
#pragma once

#include "symbols/elf/elf_image.h"

/* A few small reads, where the file has a GNU hash table. */
bool elf_exports_have(const struct elf_image *image, const char *name);
/* Calls `visit` for each one whose name is not mangled, and for the version of V8. */
void elf_exports_visit(const struct elf_image *image,
                       void (*visit)(void *context, const char *name, uint64_t address),
                       void *context);
