/* The kernel's functions, with those of its modules and BPF programs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct kallsyms;

struct kernel_symbol {
    const char *name;
    const char *module; /* "[kernel]", "[ext4]", "[bpf]"... */
    uint64_t start;
    uint64_t size;
};

enum kallsyms_scope {
    KALLSYMS_FIXED, /* the text of the kernel proper, which comes before data and modules */
    KALLSYMS_ALL,
};

/* From the text of /proc/kallsyms and /proc/modules; either may be NULL. */
struct kallsyms *kallsyms_parse(FILE *symbols, FILE *modules, enum kallsyms_scope scope);
struct kallsyms *kallsyms_load(enum kallsyms_scope scope);
void kallsyms_free(struct kallsyms *kallsyms);

/* True if there were no addresses to read. */
bool kallsyms_is_hidden(const struct kallsyms *kallsyms);
/* Whether the address is in the kernel proper, whose symbols never change. */
bool kallsyms_is_fixed(const struct kallsyms *kallsyms, uint64_t address);
/* The address of "_text" or "_stext", or 0. `name` may be any other. */
uint64_t kallsyms_anchor(const struct kallsyms *kallsyms, const char *name);
/* Takes in modules and BPF programs if they were left out. */
void kallsyms_complete(struct kallsyms *kallsyms);
/* Takes in modules and BPF programs if they were left out, or have come or gone since the load.
 * Returns whether anything was read; that may replace `*kallsyms`. */
bool kallsyms_update(struct kallsyms **kallsyms);
/* The strings live until the next update. */
bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *out);
