/* From an address in a process, or in the kernel, to a module and a function. */
#pragma once

#include "symbols/kallsyms.h"
#include "symbols/processes.h"
#include "symbols/registry.h"

struct locator {
    struct registry registry;
    struct processes processes;
    struct kallsyms *kallsyms; /* NULL until the first kernel address */
    uint64_t kallsyms_check_ns;
    struct map kernel_functions; /* by start, for the symbols now loaded */
    VEC(struct module *) loaded; /* those with a binary, oldest first */
    size_t site_count;           /* cached in all of them */
    struct downloads *downloads; /* NULL unless the user asked for them */
    bool jit_map_refused;
};

/* An address as its module numbers it. */
struct place {
    struct module *module; /* NULL unless it is in a readable ELF file */
    uint64_t address;
};

void locator_init(struct locator *locator);
void locator_free(struct locator *locator);
void locator_refresh(struct locator *locator);

/* `region` is executable and holds `address`. */
struct place locator_place(struct locator *locator, pid_t pid, struct region *region,
                           uint64_t address);
struct function *locator_function_at(struct locator *locator, struct place place);

/* `process` may be NULL. */
struct code_location locator_user(struct locator *locator, struct process *process,
                                  uint64_t address);
struct code_location locator_kernel(struct locator *locator, uint64_t address);
