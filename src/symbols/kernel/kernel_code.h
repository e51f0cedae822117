/* From an address in the kernel to a function. */
#pragma once

#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/recorded_kernel.h"
#include "symbols/registry.h"

/* A zeroed one has read nothing yet. */
struct kernel_code {
    struct recorded_kernel *recorded; /* if set, it stands for the running kernel; it is owned */
    struct kallsyms *kallsyms;        /* NULL until the first address */
    bool loading;
    pthread_t loader;
    uint64_t next_check_ns;
    struct map functions; /* by start, for the symbols now loaded */
};

/* Starts reading the symbols on another thread, unless that has been done. */
void kernel_code_prepare(struct kernel_code *code);
/* Waits for that thread, or does its work. */
void kernel_code_await(struct kernel_code *code);
struct code_location kernel_code_locate(struct kernel_code *code, struct registry *registry,
                                        uint64_t address);
void kernel_code_free(struct kernel_code *code);
