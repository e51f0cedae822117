/* An index of one .eh_frame or .debug_frame section: the bounds of every function, and the rule
 * that finds its caller.
 *
 * libdw's reader keeps the section and a descriptor, and cannot list the bounds without parsing
 * every entry into a tree. This one keeps 16 bytes a function. */
#pragma once

#include "symbols/elf/elf_image.h"
#include "symbols/unwind/cfi_rule.h"

struct cfi;

/* Never NULL, but empty if the section is absent or damaged. */
struct cfi *cfi_open_eh_frame(const struct elf_image *image);
struct cfi *cfi_open_debug_frame(const struct elf_image *image);
void cfi_free(struct cfi *cfi);

/* Narrows [*start, *end) to the function that holds `address` and returns true, or else to the gap
 * between functions. */
bool cfi_bounds(const struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end);
/* For the caller to free, or NULL. */
struct cfi_rule *cfi_rule_at(struct cfi *cfi, uint64_t address);
