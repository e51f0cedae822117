/* From an address in a process, or in the kernel, to a module and a function. */
#pragma once

#include "symbols/kernel/kernel_code.h"
#include "symbols/process/process_table.h"
#include "symbols/registry.h"

struct locator {
    struct registry registry;
    bool reads_runtimes;
    bool in_a_hurry; /* a runtime's memory moves on while debug information is waited for */
    struct process_table processes;
    struct kernel_code kernel;
    VEC(struct module_info *) loaded; /* those with a binary, oldest first */
    struct module_info *jit;          /* once there is generated code */
    struct downloads *downloads;      /* NULL unless DEBUGINFOD_URLS is set */
    pid_t jit_nameless_pid;           /* the last process whose generated code had no name */
    bool jit_map_refused;             /* in that process */
    /* The places in generated code that had no name, since this was last emptied. */
    VEC(struct code_location) unnamed;
};

/* An address in a module's own address space, free of load bias. */
struct module_address {
    struct module_info *module; /* NULL unless it is in a readable ELF file */
    uint64_t address;
};

void locator_init(struct locator *locator);
void locator_free(struct locator *locator);
void locator_refresh(struct locator *locator);

/* `region` is executable and holds `address`. */
struct module_address locator_translate(struct locator *locator, pid_t pid, struct region *region,
                                        uint64_t address);
/* Before a recorded sample is named: gives up an unverified binary that its address rules out. */
void locator_check_sample(struct locator *locator, pid_t pid, uint64_t address);
struct function_info *locator_function_at(struct locator *locator, struct module_address where);

/* What the process's perf map or jitdump calls an address, or NULL. */
struct function_info *locator_generated(struct locator *locator, struct process_maps *process,
                                        uint64_t address);
/* `process` may be NULL. */
struct code_location locator_user(struct locator *locator, struct process_maps *process,
                                  uint64_t address);

static inline struct code_location locator_kernel(struct locator *locator, uint64_t address)
{
    return kernel_code_locate(&locator->kernel, &locator->registry, address);
}
