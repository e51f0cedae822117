/* From an address in a process, or in the kernel, to a module and a function. */
#pragma once

#include "symbols/kernel/kernel_code.h"
#include "symbols/process/processes.h"
#include "symbols/registry.h"

struct locator {
    struct registry registry;
    struct processes processes;
    struct kernel_code kernel;
    VEC(struct module *) loaded; /* those with a binary, oldest first */
    struct module *jit;          /* once there is generated code */
    struct downloads *downloads; /* NULL unless the user asked for them */
    pid_t jit_nameless_pid;      /* the last process whose generated code had no name */
    bool jit_map_refused;        /* in that process */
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

static inline struct code_location locator_kernel(struct locator *locator, uint64_t address)
{
    return kernel_code_locate(&locator->kernel, &locator->registry, address);
}
