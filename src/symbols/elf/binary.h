/* One program or library, with its separate debug file if it has one: where its functions begin
 * and end, and what they are called. Each table is read when it is first needed. Addresses are the
 * file's own. One thread uses it. */
#pragma once

#include "base/text/function_presence.h"
#include "symbols/elf/elf_image.h"
#include "symbols/elf/symbol_index.h"
#include "symbols/runtimes/go_table.h"
#include "symbols/unwind/cfi_rule.h"

struct binary;

/* A function or a variable. */
struct symbol_range {
    uint64_t start;
    uint64_t size;
    const struct symbol_index *table; /* NULL when it has no name */
    const struct symbol *symbol;
};

/* Takes over `image` and `debug`, which may be NULL. */
struct binary *binary_create(struct elf_image *image, struct elf_image *debug);
/* A second binary of the same files, for another thread. NULL if they have been overwritten. */
struct binary *binary_clone(const struct binary *binary);
/* Takes over the file of common DWARF that dwz left, when it had to be downloaded. */
void binary_set_shared(struct binary *binary, struct elf_image *shared);
void binary_free(struct binary *binary);

const struct elf_image *binary_image(const struct binary *binary);
/* The file with the DWARF: the separate one, the binary itself, or NULL. */
const struct elf_image *binary_dwarf_image(const struct binary *binary);
/* These two may return NULL. */
const struct elf_image *binary_shared_image(const struct binary *binary);
const struct go_table *binary_go_table(struct binary *binary);

/* The range always holds the address. Without a symbol or unwind entry, it is the gap there. */
struct symbol_range binary_function_at(struct binary *binary, uint64_t address);
/* For the caller to free; NULL without unwind information. */
struct cfi_rule *binary_rule_at(struct binary *binary, uint64_t address);
bool binary_variable_at(struct binary *binary, uint64_t address, struct symbol_range *out);
/* For the caller to free. A name that is overloaded in this file keeps its parameters. */
char *binary_demangle(struct binary *binary, const char *stored);
/* Demangled, for the caller to free. NULL if it has none. */
char *binary_symbol_name(struct binary *binary, const struct symbol_range *range);
/* Only the name that samples would get counts, and not its aliases. */
enum function_presence binary_find_function(struct binary *binary, const char *name,
                                            function_matcher *is_named);
/* What the symbol table tells: the language of a mangled name, and the file that a static function
 * was compiled from, which the caller frees. */
struct function_source binary_source_at(struct binary *binary, uint64_t address);
